// Damaged .mote files give a result or a MoteError: never a trap or a hang.
// MOTE_CORRUPTIONS sets how many to try for each group of models, and MOTE_SEED where to start.
import assert from 'node:assert/strict';
import { on } from 'node:events';
import { readFile } from 'node:fs/promises';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { load } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import { readSet } from './pages/cases.js';
import * as models from './support/models.mjs';

const HANG_MS = 30_000;
const firstSeed = Number(process.env.MOTE_SEED ?? 0);

/** In wasm, and then in the addon, which has no sandbox. */
async function survive(t, subjects, defaultCount) {
  for (const native of [false, true]) await surviveIn(t, native, subjects, defaultCount);
}

async function surviveIn(t, native, subjects, defaultCount) {
  const count = Number(process.env.MOTE_CORRUPTIONS ?? defaultCount);
  const worker = new Worker(new URL('./support/corrupter.mjs', import.meta.url), {
    workerData: { subjects, firstSeed, count, native },
  });
  t.after(() => worker.terminate());
  const hang = new AbortController();
  let seed = firstSeed;
  const timer = setTimeout(() => hang.abort(new Error(`seed ${seed} hangs`)), HANG_MS);
  t.after(() => clearTimeout(timer));
  const outcomes = {};
  const faults = [];
  for await (const [{ outcome, fault }] of on(worker, 'message', { signal: hang.signal })) {
    timer.refresh();
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    if (fault) faults.push(`seed ${seed}: ${fault}`);
    if (++seed === firstSeed + count) break;
  }
  clearTimeout(timer);
  t.diagnostic(JSON.stringify(outcomes));
  assert.deepEqual(faults, []);
  assert.ok(outcomes.result && outcomes.INVALID_MODEL, 'the damage should be neither always nor never fatal');
}

test('small models', async (t) => {
  const { tensor, int64, randomTensor } = models;
  const subjects = [
    [models.demo, models.demoInputs],
    [models.arithmetic, { a: tensor([1, 2], [1, 2]), b: tensor([3, 4]) }],
    [models.counter, { count: int64(5), x: tensor([0]) }],
    [models.convolutions, { x: randomTensor([1, 8, 7, 9]) }],
  ].map(async ([onnx, inputs]) => ({ file: await convert(onnx), inputs }));
  await survive(t, await Promise.all(subjects), 2000);
});

test('the shared models', models.needsSharedModels, async (t) => {
  const subjects = models.sharedModelNames.map(async (name) => {
    const read = (path) => readFile(`${models.SHARED_MODELS}/${name}/${path}`);
    const file = await convert(await read('model.onnx'));
    return { file, inputs: await readSet((await load(file)).inputs, 'test_data_set_1/input', read) };
  });
  await survive(t, await Promise.all(subjects), 300);
});
