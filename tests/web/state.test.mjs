import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { load } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import { load as loadInWorker } from 'mote-onnx/worker';
import { decoder, groupedAttention, groupedInputs } from './support/caches.mjs';
import { accumulator, int64, randomNumbers, randomTensor, tensor } from './support/models.mjs';
import { floats, node, onnxModel, tensorType } from './support/onnx.mjs';

test('starts at zero, is kept, can be given, and is cleared by reset', async () => {
  const model = await load(accumulator, { state: { next: 'total' } });
  const x = tensor([1, 2]);
  assert.deepEqual(model.run({ x }), { y: tensor([-1, -2]) });
  assert.throws(() => model.run({ x: int64(1) }), { code: 'INVALID_INPUT' });
  assert.deepEqual(model.run({ x }, { outputs: ['next'] }), { next: tensor([2, 4]) });
  assert.deepEqual(model.run({ x, total: tensor([10, 10]) }).y, tensor([-11, -12]));
  assert.deepEqual(model.run({ x }).y, tensor([-12, -14]));
  model.reset();
  assert.deepEqual(model.run({ x: tensor([5]) }).y, tensor([-5]));
});

test('may grow, as a key-value cache does', async () => {
  const cache = onnxModel({
    inputs: { token: floats('batch', 1), past: floats('batch', 'seen') },
    nodes: [node('Concat', ['past', 'token'], ['present'], { axis: 1 })],
    outputs: { present: floats('batch', 'seen + 1') },
  });
  const model = await load(cache, { state: { present: 'past' } });
  model.run({ token: tensor([1, 4], [2, 1]) });
  model.run({ token: tensor([2, 5], [2, 1]) });
  const { present } = model.run({ token: tensor([3, 6], [2, 1]) }, { outputs: ['present'] });
  assert.deepEqual(present, tensor([1, 2, 3, 4, 5, 6], [2, 3]));
});

test('must name an output and an input', async () => {
  await assert.rejects(load(accumulator, { state: { total: 'next' } }), {
    code: 'INVALID_OPTION',
    message: /"total"/,
  });
});

/** y = x + a + b, where a is the last x and b the one before. */
const delays = onnxModel({
  inputs: { x: floats(1), a: floats(1), b: floats(1) },
  nodes: [node('Sum', ['x', 'a', 'b'], ['y']), node('Identity', ['x'], ['a2']), node('Identity', ['a'], ['b2'])],
  outputs: { y: floats(1), a2: floats(1), b2: floats(1) },
});

/** Adds x to the total `count` times, and gives the element of the result at `at`. */
const fallible = onnxModel({
  inputs: { total: floats('n'), x: floats('n'), count: tensorType('int64', []), at: tensorType('int64', []) },
  nodes: [
    node('Loop', ['count', '', 'total'], ['next'], {
      body: {
        inputs: { i: tensorType('int64', []), go: tensorType('bool', []), before: floats('n') },
        nodes: [node('Identity', ['go'], ['again']), node('Add', ['before', 'x'], ['after'])],
        outputs: { again: tensorType('bool', []), after: floats('n') },
      },
    }),
    node('Gather', ['next', 'at'], ['y']),
  ],
  outputs: { y: floats(), next: floats('n') },
});
const addOne = { x: tensor([1]), count: int64(1), at: int64(0) };

for (const [where, open] of Object.entries({
  'given to load': async (onnx, { state, ...options }, loader = load) =>
    loader(await convert(onnx), { state, ...options }),
  'stored in the file': async (onnx, { state, ...options }, loader = load) =>
    loader(await convert(onnx, { state }), options),
})) {
  describe(`pairs ${where}`, () => {
    test('all change at once', async () => {
      for (const state of [
        { a2: 'a', b2: 'b' },
        { b2: 'b', a2: 'a' },
      ]) {
        const model = await open(delays, { state });
        assert.deepEqual(
          [1, 10, 100, 1000].map((x) => model.run({ x: tensor([x]) }).y.data[0]),
          [1, 11, 111, 1110],
        );
      }
    });

    test('may swap, share an output, or take a constant', async () => {
      const names = ['a', 'b', 'c', 'd'];
      const model = await open(
        onnxModel({
          inputs: Object.fromEntries(names.map((name) => [name, floats(1)])),
          constants: { seven: tensor([7]) },
          nodes: [
            node('Concat', names, ['y'], { axis: 0 }),
            node('Identity', ['b'], ['a2']),
            node('Neg', ['a'], ['b2']),
            node('Identity', ['b2'], ['c2']),
            node('Identity', ['seven'], ['d2']),
          ],
          outputs: { y: floats(4), ...Object.fromEntries(names.map((name) => [`${name}2`, floats(1)])) },
        }),
        { state: Object.fromEntries(names.map((name) => [`${name}2`, name])) },
      );
      model.run({ a: tensor([1]), b: tensor([2]) });
      assert.deepEqual([model.run().y, model.run().y], [tensor([2, -1, -1, 7]), tensor([-1, -2, -2, 7])]);
    });

    test('may hold strings', async () => {
      const words = tensorType('string', [1]);
      const last = onnxModel({
        inputs: { word: words, before: words },
        nodes: [node('Identity', ['before'], ['y']), node('Identity', ['word'], ['after'])],
        outputs: { y: words, after: words },
      });
      const model = await open(last, { state: { after: 'before' } });
      assert.deepEqual(
        ['one', 'three', 'x'].map((word) => model.run({ word: [word] }).y.data[0]),
        ['', 'one', 'three'],
      );
    });

    test('are as they were after a run that fails in any way, with or without an override', async () => {
      const model = await open(fallible, { state: { next: 'total' }, maxLoopIterations: 50, maxMemory: 200_000 });
      const large = tensor(new Float32Array(20_000));
      // A first run that fails does not settle the state's shape either.
      assert.throws(() => model.run({ ...addOne, x: tensor([1, 2, 3]), at: int64(5) }), { code: 'RUN_FAILED' });
      let total = 0;
      for (const override of [{}, { total: tensor([500]) }]) {
        for (const [code, inputs, options] of [
          ['RUN_FAILED', { at: int64(5) }],
          ['LIMIT_EXCEEDED', { count: int64(1000) }],
          ['LIMIT_EXCEEDED', { x: large, ...(override.total && { total: large }) }],
          ['INVALID_INPUT', { at: undefined }],
          ['INVALID_INPUT', { at: tensor([1]) }],
          ['INVALID_OPTION', {}, { outputs: { y: new Float32Array(2) } }],
        ]) {
          assert.equal(model.run(addOne).y.data[0], ++total);
          assert.throws(() => model.run({ ...addOne, ...override, ...inputs }, options), { code });
        }
        model.trace({ ...addOne, ...override });
        model.profile({ ...addOne, ...override });
        assert.equal(model.run(addOne).y.data[0], ++total);
      }
    });

    test('are as they were after an aborted run', async () => {
      const model = await open(fallible, { state: { next: 'total' }, maxLoopIterations: 2 ** 32 - 1 }, loadInWorker);
      await model.run(addOne);
      const endless = { ...addOne, total: tensor([500]), count: int64(4e9) };
      await assert.rejects(model.run(endless, { signal: AbortSignal.timeout(50) }), { name: 'TimeoutError' });
      assert.equal((await model.run(addOne)).y.data[0], 2);
      model.dispose();
    });

    test('show in a view, which overrides them', async () => {
      const model = await open(accumulator, { state: { next: 'total' } });
      model.run({ x: tensor([3]) });
      const total = model.view('total', [1]);
      total.data[0] *= 10;
      assert.deepEqual(model.run({ x: tensor([1]), total }).y, tensor([-31]));
      assert.deepEqual(model.run({ x: tensor([1]) }).y, tensor([-32]));
    });
  });
}

test('trace sees the state that it is given', async () => {
  const root = onnxModel({
    inputs: { before: floats(1) },
    nodes: [node('Sqrt', ['before'], ['after'])],
    outputs: { after: floats(1) },
  });
  const model = await load(root, { state: { after: 'before' } });
  assert.deepEqual(model.trace({ before: tensor([-4]) }).operands, [-4]);
  assert.equal(model.trace(), null);
});

test("'auto' says when it finds nothing", async () => {
  for (const source of [accumulator, await convert(accumulator)]) {
    await assert.rejects(load(source, { state: 'auto' }), { code: 'INVALID_OPTION', message: /auto/ });
  }
});

describe('a cache that grows in place', () => {
  /** Feeds the caches back by hand in a model without state, and checks each run of one with state against that. */
  async function beside(onnx, options = {}) {
    const [plain, kept] = await Promise.all(
      [{}, { state: 'auto', ...options }].map((more) => load(onnx, { deterministic: true, ...more })),
    );
    let caches;
    const step = (inputs, { isRead = false, fresh } = {}) => {
      const { y, ...presents } = plain.run({ ...caches, ...fresh, ...inputs });
      const result = kept.run(inputs, { outputs: ['y', ...(isRead ? Object.keys(presents) : [])] });
      assert.deepEqual(result.y.dims, y.dims);
      y.data.forEach((value, at) => assert.ok(Math.abs(value - result.y.data[at]) < 1e-5));
      if (isRead) assert.deepEqual({ ...result, y }, { y, ...presents });
      const full = Object.entries(presents).filter(([, { data }]) => data.length);
      caches = {
        ...caches,
        ...Object.fromEntries(full.map(([name, value]) => [name.replace('present', 'past_key_values'), value])),
      };
    };
    return { kept, step };
  }
  const flag = (value) => ({ type: 'bool', data: Uint8Array.of(value), dims: [1] });
  const noPast = (batch, ...names) =>
    Object.fromEntries(names.map((name) => [`past_key_values.${name}`, tensor([], [batch, 2, 0, 4])]));

  test('in a merged decoder, through overrides, failures and resets', async () => {
    const { kept, step } = await beside(decoder, { maxMemory: 400_000 });
    const next = randomNumbers(5);
    for (const batch of [1, 3, 2]) {
      const inputs = (tokens, seed) => ({
        x: randomTensor([batch, 2, tokens, 4], seed),
        heard: randomTensor([batch, 2, 9, 4], seed),
        at: int64(0),
      });
      kept.reset();
      step(
        { ...inputs(3, batch), use_cache_branch: flag(0) },
        { fresh: noPast(batch, 'decoder', 'encoder'), isRead: true },
      );
      for (let token = 0; token < 60; token++) {
        const given = { ...inputs(1 + Math.floor(next() * 2), token), use_cache_branch: flag(1) };
        if (next() < 0.15)
          given['past_key_values.decoder'] = randomTensor([batch, 2, Math.floor(next() * 40), 4], token);
        if (next() < 0.3)
          assert.throws(() => kept.run({ ...given, x: randomTensor([batch, 2, 30, 4]), at: int64(9) }), {
            code: 'RUN_FAILED',
          });
        step(given, { isRead: next() < 0.3 });
      }
    }
  });

  test('in GroupQueryAttention, also where rows differ in length', async () => {
    for (const [prompt, rows] of [
      [5, [5]],
      [5, [5, 5]],
      [5, [5, 3]],
    ]) {
      const { step } = await beside(groupedAttention);
      step(groupedInputs(prompt, rows), { fresh: noPast(rows.length, 'key', 'value') });
      for (let more = 1; more < 30; more++)
        step(
          groupedInputs(
            1,
            rows.map((length) => length + more),
          ),
          { isRead: more % 7 === 0 },
        );
    }
  });

  test('is held once, and not copied', async () => {
    const positions = 50_000;
    const cache = randomTensor([1, 2, positions, 4]);
    const model = await load(
      onnxModel({
        inputs: { token: floats(1, 2, 'new', 4), past: floats(1, 2, 'seen', 4) },
        nodes: [node('Concat', ['past', 'token'], ['present'], { axis: 2 })],
        outputs: { present: floats(1, 2, 'all', 4) },
      }),
      // Growing holds the old memory and the new for a moment, where copying would hold two whole caches with room to spare.
      { state: 'auto', maxMemory: Math.floor(2.3 * cache.data.byteLength) },
    );
    const token = randomTensor([1, 2, 500, 4]);
    for (let seen = 0; seen < positions; seen += 500) model.run({ token });
    for (let run = 0; run < 3; run++) model.run({ token: randomTensor([1, 2, 1, 4]) });
    const { steps, memoryBytes } = model.profile({ token });
    assert.deepEqual(
      steps.map(({ kernel }) => kernel),
      ['transpose', 'extend'],
    );
    assert.ok(memoryBytes < 1.1 * cache.data.byteLength, `${memoryBytes} bytes`);
  });
});
