// mote-onnx/ort beside the interface that it copies.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { convert } from 'mote-onnx/convert';
import * as ours from 'mote-onnx/ort';
import * as theirs from 'onnxruntime-web';
import { DEMO_PATH, argmax, demoInputs, tensor } from './support/models.mjs';
import { bytesOf, floats, node, onnxModel } from './support/onnx.mjs';

theirs.env.wasm.numThreads = 1;
theirs.env.logLevel = 'fatal';

const modelWith = (w) =>
  onnxModel({
    opset: 18,
    inputs: { x: floats('rows', 2) },
    constants: { w },
    nodes: [node('Add', ['x', 'w'], ['sum']), node('Mul', ['x', 'w'], ['product'])],
    outputs: { sum: floats('rows', 2), product: floats('rows', 2) },
  });
const onnx = modelWith(tensor([10, 20]));
const facts = ({ type, dims, size, data, location }) => ({ type, dims, size, data, location });
const allFacts = (result) => Object.entries(result).map(([name, value]) => [name, facts(value)]);
const feeds = (ort) => ({ x: new ort.Tensor('float32', [1, 2], [1, 2]) });
const agree = async (scenario) => assert.deepEqual(await scenario(ours), await scenario(theirs));

test('Tensor has the same constructors', async () => {
  for (const args of [
    ['float32', [1, 2, 3, 4], [2, 2]],
    ['int64', [1, 2n]],
    ['bool', [true, false]],
    ['string', ['a'], []],
    ['uint8', Uint8ClampedArray.of(1)],
    ['float16', Uint16Array.of(0x3c00)],
    ['int4', Uint8Array.of(1, 2), [3]],
    [Float64Array.of(1, 2), [2, 1]],
    [Uint16Array.of(1)],
    [Uint8ClampedArray.of(1)],
    [['a', 'b']],
    [[true]],
  ]) {
    await agree((ort) => facts(new ort.Tensor(...args)));
  }
  for (const args of [
    ['float32', Int32Array.of(1)],
    ['float32', [1], [2]],
    ['complex', [1]],
    [[1]],
    [[]],
    ['int8', [1], [-1]],
  ]) {
    for (const ort of [ours, theirs]) assert.throws(() => new ort.Tensor(...args));
  }
});

test('Tensor has the same methods', () =>
  agree(async (ort) => {
    const value = ort.Tensor.fromPinnedBuffer('int32', Int32Array.of(1, 2));
    const seen = [value.reshape([2, 1]).dims, await value.getData()];
    value.dispose();
    assert.throws(() => value.data);
    return [...seen, value.location];
  }));

test('a session has the same names, metadata, fetches and results', () =>
  agree(async (ort) => {
    const padded = Uint8Array.of(0, 0, ...onnx, 0).buffer;
    const session = await ort.InferenceSession.create(padded, 2, onnx.length, { executionProviders: ['wasm'] });
    const results = [];
    for (const second of [undefined, ['product'], { sum: null }, { tag: 'a run option' }]) {
      results.push(allFacts(await session.run(feeds(ort), second)));
    }
    await assert.rejects(session.run({}));
    await assert.rejects(session.run(feeds(ort), ['nothing']));
    const { inputNames, outputNames, inputMetadata, outputMetadata } = session;
    await session.release();
    await assert.rejects(session.run(feeds(ort)));
    return { results, inputNames, outputNames, inputMetadata, outputMetadata };
  }));

test('externalData and freeDimensionOverrides mean the same', () =>
  agree(async (ort) => {
    const session = await ort.InferenceSession.create(modelWith({ type: 'float32', dims: [2], location: 'w.bin' }), {
      externalData: [{ path: 'w.bin', data: bytesOf(Float32Array.of(3, 4)) }],
      freeDimensionOverrides: { rows: 1, unheard_of: 5 },
    });
    return [session.inputMetadata, allFacts(await session.run(feeds(ort)))];
  }));

test('a fetch is filled, and the tensors of onnxruntime-common are welcome', async () => {
  const session = await ours.InferenceSession.create(await convert(onnx));
  const sum = new theirs.Tensor('float32', [0, 0], [1, 2]);
  assert.equal((await session.run(feeds(theirs), { sum })).sum, sum);
  assert.deepEqual([...sum.data], [11, 22]);
  assert.ok(sum instanceof ours.Tensor && !(tensor([1]) instanceof ours.Tensor));
});

test('env.wasm.proxy runs in a worker', async (t) => {
  ours.env.wasm.proxy = true;
  t.after(() => delete ours.env.wasm.proxy);
  const session = await ours.InferenceSession.create(DEMO_PATH);
  const { data, dims } = demoInputs.image;
  assert.equal(argmax((await session.run({ image: new ours.Tensor(data, dims) })).probabilities), 1);
  await session.release();
});

test('a scalar input may be given with axes of length 1', () =>
  agree(async (ort) => {
    const session = await ort.InferenceSession.create(
      onnxModel({
        opset: 18,
        inputs: { x: floats('rows', 2), gain: floats() },
        nodes: [node('Mul', ['x', 'gain'], ['y'])],
        outputs: { y: floats('rows', 2) },
      }),
    );
    const results = [];
    for (const dims of [[], [1], [1, 1]]) {
      results.push(allFacts(await session.run({ ...feeds(ort), gain: new ort.Tensor('float32', [3], dims) })));
    }
    return results;
  }));
