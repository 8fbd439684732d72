import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { load } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import { load as loadInWorker } from 'mote-onnx/worker';
import { accumulator, convolutions, demo, demoInputs, randomNumbers, randomTensor, tensor } from './support/models.mjs';
import { floats, node, onnxModel } from './support/onnx.mjs';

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

/** The largest size, below 4,096, for which `run` fits a fresh model. */
async function largestThatFits(open, run) {
  let size = 0;
  for (let step = 2048; step >= 1; step /= 2) {
    try {
      run(await open(), size + step);
      size += step;
    } catch (error) {
      assert.equal(error.code, 'LIMIT_EXCEEDED');
    }
  }
  return size;
}

for (const [how, give] of Object.entries({
  copies: (_, x) => x,
  views(model, { data, dims }) {
    const view = model.view('x', dims);
    view.data.set(data);
    return view;
  },
})) {
  test(`what fits in maxMemory when fresh fits after any other runs, given ${how}`, async () => {
    const file = await convert(convolutions);
    const open = () => load(file, { maxMemory: 1_500_000 });
    const run = (model, height) => model.run({ x: give(model, randomTensor([1, 8, height + 2, 8])) });
    const most = await largestThatFits(open, run);
    assert.ok(most > 100 && most < 4000);
    const expected = run(await open(), most);
    const model = await open();
    const next = randomNumbers(3);
    for (let round = 0; round < 5; round++) {
      for (const share of [0.1, 0.3, 0.5, 0.7, next(), next()]) run(model, Math.ceil(share * most));
      if (round % 2) assert.throws(() => run(model, most + 50), { code: 'LIMIT_EXCEEDED' });
      assert.deepEqual(run(model, most), expected);
    }
  });
}

for (const [entry, open] of Object.entries({ 'mote-onnx': load, 'mote-onnx/worker': loadInWorker })) {
  test(`${entry}: disposing of models with threads frees their memory, with no call to the garbage collector`, async () => {
    const file = await convert(
      onnxModel({
        inputs: { x: floats('n', 1), y: floats('n') },
        nodes: [
          node('Add', ['x', 'y'], ['large']),
          node('Softmax', ['large'], ['soft']),
          node('ReduceMax', ['soft'], ['z']),
        ],
        outputs: { z: floats(1, 1) },
      }),
    );
    const zeros = new Float32Array(5000);
    const before = await residentMegabytes();
    let most = 0;
    for (let round = 0; round < 10; round++) {
      const model = await open(file, { threads: 2 });
      await model.run({ x: zeros, y: zeros });
      model.dispose();
      await sleep(100);
      most = Math.max(most, process.memoryUsage.rss() / 1e6 - before);
    }
    // Each takes 100 MB.
    assert.ok(most < 600, `it grew by ${most} MB`);
  });
}

test('nothing of the converter stays after loading ONNX, with no call to the garbage collector', async () => {
  const count = 12e6;
  const onnx = onnxModel({
    inputs: { x: floats(count) },
    constants: { w: tensor(new Float32Array(count).fill(1)) },
    nodes: [node('Add', ['x', 'w'], ['y'])],
    outputs: { y: floats(count) },
  });
  const before = await residentMegabytes();
  const model = await load(onnx);
  const growth = () => process.memoryUsage.rss() / 1e6 - before;
  // The model is 48 MB, and converting it takes several times that.
  for (let wait = 0; wait < 40 && growth() > 90; wait++) await sleep(100);
  assert.ok(growth() <= 90, `it grew by ${growth()} MB`);
  model.dispose();
});
