// Libraries written for onnxruntime-web, unmodified, run on it and then on mote through a bundler alias.
import assert from 'node:assert/strict';
import { readFileSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import * as esbuild from 'esbuild';
import { needsChromium, serve, useChromium } from '../support/browser.mjs';
import { HUB, TEXT_FILES, download, downloadWhisper } from '../support/hub.mjs';
import { ROOT, int64, randomTensor } from '../support/models.mjs';
import { floats, moreGraph, node } from '../support/onnx.mjs';
import { SPOKEN, needsSpeech, spokenWav } from '../support/speech.mjs';
import { packedProject } from './project.mjs';

const MODULES = join(import.meta.dirname, 'node_modules');

const MINILM = 'Xenova/all-MiniLM-L6-v2';
const downloadMiniLm = () => download(MINILM, [...TEXT_FILES, 'onnx/model.onnx', 'onnx/model_quantized.onnx']);

const largestDifference = (a, b) => Math.max(...a.map((value, index) => Math.abs(value - b[index])));
const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);

const TRANSFORMERS = '@huggingface/transformers';
const ALIAS = { 'onnxruntime-web': 'mote-onnx/ort' };
const { folder, run } = packedProject();

describe('libraries', needsChromium, () => {
  const open = useChromium();

  async function runOn(t, app, alias, routes) {
    const { outputFiles } = await esbuild.build({
      absWorkingDir: folder,
      entryPoints: [app],
      nodePaths: [MODULES],
      alias,
      bundle: true,
      format: 'esm',
      write: false,
      logLevel: 'error',
    });
    const files = { '/index.html': '<script type="module" src="app.js"></script>', '/app.js': outputFiles[0].contents };
    const { page, errors } = await open(t, await serve(t, { ...files, ...routes }));
    const outcome = await page.evaluate(() => globalThis.outcome);
    assert.deepEqual(errors, []);
    return outcome;
  }

  async function runOnBoth(t, app, library, routes) {
    const peerFiles = dirname(createRequire(join(MODULES, library, 'index.js')).resolve('onnxruntime-web'));
    return [await runOn(t, app, {}, { ...routes, '/ort/': peerFiles }), await runOn(t, app, ALIAS, routes)];
  }

  test('@ricky0123/vad-web hears the same speech', async (t) => {
    const library = '@ricky0123/vad-web';
    const [theirs, ours] = await runOnBoth(t, 'vad.js', library, { '/vad/': join(MODULES, library, 'dist') });
    assert.ok(theirs.segments.length > 0 && Math.min(...theirs.chances) < 0.1 && Math.max(...theirs.chances) > 0.5);
    assert.deepEqual(ours.segments, theirs.segments);
    assert.ok(largestDifference(theirs.chances, ours.chances) < 1e-4);
  });

  test('@huggingface/transformers computes the same all-MiniLM-L6-v2 embeddings', async (t) => {
    await downloadMiniLm();
    const [theirs, ours] = await runOnBoth(t, 'embeddings.js', '@huggingface/transformers', { '/hub/': HUB });
    const [cat, kitten, rates] = ours.fp32;
    assert.ok(dot(cat, kitten) > dot(cat, rates) + 0.3);
    assert.ok(largestDifference(theirs.fp32.flat(), ours.fp32.flat()) < 1e-5);
    // Dynamic quantisation turns last-bit differences into whole steps.
    theirs.q8.forEach((embedding, index) => assert.ok(dot(embedding, ours.q8[index]) > 0.99));
  });

  /** MiniLM with a seeded linear head on its first token, and a model that is no model. */
  async function classifierRoutes() {
    await downloadMiniLm();
    const read = (name) => readFileSync(join(HUB, MINILM, name));
    const head = moreGraph({
      constants: { first: int64(0), head: randomTensor([384, 3]) },
      nodes: [
        node('Gather', ['last_hidden_state', 'first'], ['summary'], { axis: 1 }),
        node('MatMul', ['summary', 'head'], ['logits']),
      ],
      outputs: { logits: floats('batch_size', 3) },
    });
    const config = JSON.stringify({
      ...JSON.parse(read('config.json')),
      id2label: { 0: 'red', 1: 'green', 2: 'blue' },
    });
    const models = { classifier: Buffer.concat([read('onnx/model.onnx'), head]), broken: 'not a model' };
    return Object.fromEntries(
      Object.entries(models).flatMap(([name, model]) => [
        [`/hub/${name}/`, join(HUB, MINILM)],
        [`/hub/${name}/config.json`, config],
        [`/hub/${name}/onnx/model.onnx`, model],
      ]),
    );
  }

  test('@huggingface/transformers classifies text alike', async (t) => {
    const [theirs, ours] = await runOnBoth(t, 'classes.js', TRANSFORMERS, await classifierRoutes());
    const [labels, scores] = ['label', 'score'].map((key) => (classes) => classes.flat().map((entry) => entry[key]));
    assert.deepEqual([labels(ours), labels(ours).length], [labels(theirs), 6]);
    assert.ok(largestDifference(scores(theirs), scores(ours)) < 1e-4);
  });

  test('@huggingface/transformers goes on after a session and a run have failed', async (t) => {
    const outcomes = await runOn(t, 'failures.js', ALIAS, await classifierRoutes());
    assert.deepEqual(outcomes, ['INVALID_MODEL', 'ok', 'INVALID_INPUT', 'ok']);
  });

  test('@huggingface/transformers hears the same words', needsSpeech, async (t) => {
    await downloadWhisper();
    const [theirs, ours] = await runOnBoth(t, 'speech.js', TRANSFORMERS, { '/hub/': HUB, '/speech.wav': spokenWav() });
    assert.match(theirs, SPOKEN);
    assert.match(ours, SPOKEN);
  });
});

test('@huggingface/transformers runs on mote under Node.js, by the recipe in the docs', async () => {
  await downloadMiniLm();
  const recipe = /```js\n(import \* as ort[^`]*Symbol\.for[^`]*)```/.exec(
    readFileSync(join(ROOT, 'docs/from-onnxruntime-web.md'), 'utf8'),
  )[1];
  symlinkSync(join(MODULES, '@huggingface'), join(folder, 'node_modules/@huggingface'));
  const program = `
    const runs = (await import('node:test')).mock.method(ort.InferenceSession.prototype, 'run');
    ${recipe.replace(/const embed/, `Object.assign((await import('${TRANSFORMERS}')).env, { localModelPath: process.argv[1], allowRemoteModels: false });\n$&`)}
    console.log((await embed('A cat.')).dims.at(-1), runs.mock.callCount());`;
  assert.match(run(process.execPath, '--input-type=module', '-e', program, HUB), /^384 1$/m);
});
