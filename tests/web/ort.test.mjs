// mote-onnx/ort beside the interface that it copies.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { convert } from 'mote-onnx/convert';
import * as ours from 'mote-onnx/ort';
import * as theirs from 'onnxruntime-web';
import { decoder } from './support/caches.mjs';
import { DEMO_PATH, argmax, demoInputs, randomNumbers, randomTensor, tensor } from './support/models.mjs';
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

describe('a cache that is fed back', () => {
  const from = (ort, { data, dims }) => new ort.Tensor(data, dims);

  /** Decodes as transformers.js does. `choose` picks the earlier result to go on from. Gives every result. */
  async function generate(ort, session, tokens, choose = (results) => results.at(-1)) {
    const empty = new ort.Tensor('float32', [], [2, 2, 0, 4]);
    const results = [];
    for (let token = 0; token < tokens; token++) {
      const result = await session.run({
        x: from(ort, randomTensor([2, 2, 1, 4], token)),
        heard: from(ort, randomTensor([2, 2, 500, 4], tokens)),
        at: new ort.Tensor('int64', [0], []),
        use_cache_branch: new ort.Tensor([token > 0]),
        'past_key_values.decoder': token ? choose(results)['present.decoder'] : empty,
        'past_key_values.encoder': results[0]?.['present.encoder'] ?? empty,
      });
      assert.equal(result['present.decoder'].location, 'cpu');
      results.push(result);
    }
    return results;
  }
  const caches = (results) => results.map(({ y, ...rest }) => [y.dims, allFacts(rest)]);

  test('still gives its own values, whenever it is read and whatever has run since', () =>
    agree(async (ort) => {
      const session = await ort.InferenceSession.create(decoder);
      const next = randomNumbers(2);
      const meddle = (results) => {
        if (next() < 0.2) results.at(-1)['present.decoder'].data[0] = 9;
        return results.at(next() < 0.2 ? Math.floor(next() * results.length) : -1);
      };
      const early = await generate(ort, session, 6);
      const seen = [caches(early.slice(2, 4)), structuredClone(early[4]['present.decoder']).cpuData];
      const branching = await generate(ort, session, 30, meddle);
      await assert.rejects(
        generate(ort, session, 2, () => ({ 'present.decoder': from(ort, tensor([1, 2, 3], [1, 1, 1, 3])) })),
      );
      const last = await generate(ort, session, 4);
      await session.release();
      return [seen, caches(early), caches(branching), caches(last)];
    }));

  test('is not copied out or in while nobody reads it', async (t) => {
    const session = await ours.InferenceSession.create(decoder);
    const [slice, set] = ['slice', 'set'].map((name) =>
      t.mock.method(Object.getPrototypeOf(Float32Array.prototype), name),
    );
    await generate(ours, session, 20);
    const lengths = [...slice.mock.calls.map((call) => call.this), ...set.mock.calls.map((call) => call.arguments[0])]
      .filter((array) => array instanceof Float32Array)
      .map(({ length }) => length);
    // All that is left is x, y and `heard`.
    assert.deepEqual(
      lengths.filter((length) => length > 16),
      Array(20).fill(8000),
    );
  });

  test('must be given', async () => {
    const session = await ours.InferenceSession.create(decoder);
    await assert.rejects(session.run({}), { code: 'INVALID_INPUT', message: /past_key_values.*missing/ });
  });
});
