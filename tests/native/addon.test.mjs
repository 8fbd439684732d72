// The Node.js addon, beside the wasm runtime whose interface, errors and limits it shares.
import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { load } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import * as ort from 'mote-onnx/ort';
import { load as loadInWorker } from 'mote-onnx/worker';
import { ROOT, arithmetic, convolutions, counter, demo, demoInputs, int64, randomTensor, tensor } from '../web/support/models.mjs';
import { floats, node, onnxModel, tensorType } from '../web/support/onnx.mjs';

const both = (file, options) => Promise.all([true, false].map((native) => load(file, { ...options, native })));
const image = { x: randomTensor([1, 8, 41, 37]) };

function outcome(action) {
  try {
    return action();
  } catch ({ name, code, message }) {
    return { name, code, message };
  }
}

test('it describes a model as wasm does, and gives its bits when deterministic', async () => {
  for (const [onnx, inputs] of [[demo, demoInputs], [convolutions, image]]) {
    const [native, wasm] = await both(await convert(onnx), { deterministic: true, threads: 2 });
    assert.deepEqual([native.native, wasm.native, native.threads], [true, false, 2]);
    for (const key of ['inputs', 'outputs', 'metadata']) assert.deepEqual(native[key], wasm[key]);
    assert.deepEqual(native.run(inputs), wasm.run(inputs));
    const kernels = (model) => model.profile(inputs).steps.map(({ node, kernel }) => [node, kernel]);
    assert.deepEqual(kernels(native), kernels(wasm));
    for (const model of [native, wasm]) model.dispose();
    assert.throws(() => native.run(inputs), { code: 'DISPOSED' });
  }
});

test('its fastest kernels differ only by rounding', async () => {
  const [found, expected] = (await both(convolutions)).map((model) => Object.values(model.run(image))[0].data);
  const largest = expected.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  assert.ok(found.every((value, at) => Math.abs(value - expected[at]) <= 1e-4 * largest));
});

test('errors, limits and traces are the same', async () => {
  const calls = [
    [arithmetic, {}, (model) => model.run({ a: tensor([1, 2, 3, 4], [2, 2]), b: tensor([1, 2, 3]) })],
    [arithmetic, {}, (model) => model.trace({ a: tensor([0, 2 ** 100], [1, 2]), b: tensor([1, 2 ** 40]) })],
    [counter, { maxLoopIterations: 3 }, (model) => model.run({ count: int64(5), x: tensor([0]) })],
    [convolutions, { maxMemory: 2 ** 19 }, (model) => model.run({ x: randomTensor([1, 8, 200, 200]) })],
  ];
  for (const [onnx, options, call] of calls) {
    const [found, expected] = (await both(onnx, options)).map((model) => outcome(() => call(model)));
    assert.ok(expected.code ?? expected.node);
    assert.deepEqual(found, expected);
  }
});

test('strings, state and views work, also after the memory has grown', async () => {
  const text = tensorType('string', ['n']);
  const model = await load(
    onnxModel({
      inputs: { x: floats('n'), total: floats(1), text },
      nodes: [node('ReduceSum', ['x'], ['sum']), node('Add', ['sum', 'total'], ['next']), node('Neg', ['next'], ['y']), node('StringConcat', ['text', 'text'], ['twice'])],
      outputs: { y: floats(1), next: floats(1), twice: text },
    }),
    { native: true, state: { next: 'total' } },
  );
  const small = model.view('x', [2]).data;
  const x = model.view('x', [1_000_000]);
  assert.equal(small.length, 0);
  x.data.fill(1);
  model.run({ x, text: [] });
  const { y, twice } = model.run({ x, text: ['é'] });
  assert.deepEqual([y.data[0], twice.data], [-2_000_000, ['éé']]);
});

test('a worker uses it too', async () => {
  const model = await loadInWorker(demo, { native: true, threads: 2, deterministic: true });
  assert.deepEqual([model.native, model.threads], [true, 2]);
  assert.deepEqual(await model.run(demoInputs), (await load(demo, { deterministic: true })).run(demoInputs));
  model.dispose();
});

test('the provider cpu asks for it', async (t) => {
  const instantiate = t.mock.method(WebAssembly, 'instantiate');
  const file = await convert(demo);
  for (const [provider, count] of [['cpu', 0], [{ name: 'cpu' }, 0], ['wasm', 1]]) {
    instantiate.mock.resetCalls();
    await ort.InferenceSession.create(file, { executionProviders: [provider] });
    assert.equal(instantiate.mock.callCount(), count);
  }
});

test('a package without one for this platform falls back on wasm', async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'mote-addon-'));
  t.after(() => rmSync(folder, { recursive: true }));
  cpSync(join(ROOT, 'dist'), folder, { recursive: true, filter: (path) => !path.endsWith('.node') });
  const model = await (await import(join(folder, 'index.cjs'))).load(await convert(demo), { native: true });
  assert.deepEqual([model.native, model.run(demoInputs).probabilities.dims], [false, [1, 10]]);
});
