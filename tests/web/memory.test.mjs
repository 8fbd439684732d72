import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { load } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import { accumulator, demo, demoInputs, tensor } from './support/models.mjs';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

async function residentMegabytes() {
  for (let round = 0; round < 3; round++) {
    collectGarbage();
    await sleep(30);
  }
  return process.memoryUsage.rss() / 1e6;
}

// Each model touches over 0.2 MB, so a leak would be over 200 MB.
test('1,000 cycles of load, run and dispose leave memory flat, even with the models still referred to', async () => {
  const file = await convert(demo);
  const kept = [];
  const cycle = async (times) => {
    for (let i = 0; i < times; i++) {
      const model = await load(file);
      model.run(demoInputs);
      model.dispose();
      kept.push(model);
    }
    return residentMegabytes();
  };
  const before = await cycle(200);
  const growth = (await cycle(1000)) - before;
  assert.ok(growth < 20, `it grew by ${growth} MB`);
});

test('100,000 runs, with changing shapes, leave memory flat', async () => {
  const model = await load(accumulator);
  const inputs = [300, 1, 2000].map((size) => tensor(new Float32Array(size))).map((x) => ({ x, total: x }));
  const measure = async (runs) => {
    for (let run = 0; run < runs; run++) model.run(inputs[(run >> 2) % inputs.length]);
    await residentMegabytes();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return { wasm: model.run(inputs[0], { views: true }).y.data.buffer.byteLength, js: heapUsed + arrayBuffers };
  };
  const before = await measure(5000);
  const after = await measure(100_000);
  assert.equal(after.wasm, before.wasm);
  assert.ok(after.js - before.js < 1e6, `JavaScript's share grew by ${after.js - before.js} bytes`);
});
