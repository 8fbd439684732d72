// Libraries written for onnxruntime-web, unmodified, run on it and then on mote through a bundler alias.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import * as esbuild from 'esbuild';
import { needsChromium, serve, useChromium } from '../support/browser.mjs';
import { packedProject } from './project.mjs';

const MODULES = join(import.meta.dirname, 'node_modules');
const HUB = join(process.env.MOTE_CACHE ?? join(homedir(), '.cache/mote'), 'hub');

async function download(model, names) {
  for (const name of names) {
    const path = join(HUB, model, name);
    if (existsSync(path)) continue;
    const response = await fetch(
      `${process.env.HF_ENDPOINT ?? 'https://huggingface.co'}/${model}/resolve/main/${name}`,
    );
    assert.ok(response.ok, `${model}/${name}: ${response.status}`);
    mkdirSync(dirname(path), { recursive: true });
    await writeFile(`${path}.part`, response.body);
    renameSync(`${path}.part`, path);
  }
}

const largestDifference = (a, b) => Math.max(...a.map((value, index) => Math.abs(value - b[index])));
const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);

describe('libraries', needsChromium, () => {
  const { folder } = packedProject();
  const open = useChromium();

  async function runOnBoth(t, app, library, routes) {
    const peerFiles = dirname(createRequire(join(MODULES, library, 'index.js')).resolve('onnxruntime-web'));
    const outcomes = [];
    for (const [alias, extra] of [
      [{}, { '/ort/': peerFiles }],
      [{ 'onnxruntime-web': 'mote-onnx/ort' }, {}],
    ]) {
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
      const files = {
        '/index.html': '<script type="module" src="app.js"></script>',
        '/app.js': outputFiles[0].contents,
      };
      const { page, errors } = await open(t, await serve(t, { ...files, ...routes, ...extra }));
      outcomes.push(await page.evaluate(() => globalThis.outcome));
      assert.deepEqual(errors, []);
    }
    return outcomes;
  }

  test('@ricky0123/vad-web hears the same speech', async (t) => {
    const library = '@ricky0123/vad-web';
    const [theirs, ours] = await runOnBoth(t, 'vad.js', library, { '/vad/': join(MODULES, library, 'dist') });
    assert.ok(theirs.segments.length > 0 && Math.min(...theirs.chances) < 0.1 && Math.max(...theirs.chances) > 0.5);
    assert.deepEqual(ours.segments, theirs.segments);
    assert.ok(largestDifference(theirs.chances, ours.chances) < 1e-4);
  });

  test('@huggingface/transformers computes the same all-MiniLM-L6-v2 embeddings', async (t) => {
    const files = [
      'config.json',
      'tokenizer.json',
      'tokenizer_config.json',
      'onnx/model.onnx',
      'onnx/model_quantized.onnx',
    ];
    await download('Xenova/all-MiniLM-L6-v2', files);
    const [theirs, ours] = await runOnBoth(t, 'embeddings.js', '@huggingface/transformers', { '/hub/': HUB });
    const [cat, kitten, rates] = ours.fp32;
    assert.ok(dot(cat, kitten) > dot(cat, rates) + 0.3);
    assert.ok(largestDifference(theirs.fp32.flat(), ours.fp32.flat()) < 1e-5);
    // Dynamic quantisation turns last-bit differences into whole steps.
    theirs.q8.forEach((embedding, index) => assert.ok(dot(embedding, ours.q8[index]) > 0.99));
  });
});
