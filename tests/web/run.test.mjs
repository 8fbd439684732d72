import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { load } from 'mote-onnx';
import { accumulator, arithmetic, counter, int64, tensor } from './support/models.mjs';
import { floats, node, onnxModel, tensorType } from './support/onnx.mjs';

const a = tensor([1, 2, 3, 4], [2, 2]);
const b = tensor([10, 20]);
const expected = { sum: tensor([11, 22, 13, 24], [2, 2]), product: tensor([10, 40, 30, 80], [2, 2]) };

test('a model describes itself', async () => {
  const model = await load(arithmetic);
  assert.deepEqual(model.inputs, [
    { name: 'a', kind: 'tensor', type: 'float32', dims: ['rows', 2] },
    { name: 'b', kind: 'tensor', type: 'float32', dims: [2] },
  ]);
  assert.deepEqual(
    model.outputs.map(({ name }) => name),
    ['sum', 'product'],
  );
  assert.deepEqual(model.metadata, { author: 'Zoë 😀' });
});

test('outputs are copies, whatever shapes come next', async () => {
  const model = await load(arithmetic);
  const first = model.run({ a, b });
  for (const rows of [1, 0, 300_000, 2]) {
    const { sum } = model.run({ a: tensor(new Float32Array(2 * rows), [rows, 2]), b });
    assert.deepEqual(sum.dims, [rows, 2]);
    assert.ok(sum.data.every((value, index) => value === b.data[index % 2]));
  }
  assert.deepEqual(first, expected);
  assert.deepEqual(model.run({ a, b }), expected);
});

test('dims that the caller changes in place are noticed', async () => {
  const model = await load(
    onnxModel({
      inputs: { x: floats('m', 'n') },
      nodes: [node('Neg', ['x'], ['y'])],
      outputs: { y: floats('m', 'n') },
    }),
  );
  const x = tensor([1, 2, 3, 4, 5, 6], [2, 3]);
  model.run({ x });
  x.dims.reverse();
  assert.deepEqual(model.run({ x }).y.dims, [3, 2]);
  assert.throws(() => model.run({ x: x.data }), { code: 'INVALID_INPUT', message: /"x".*needs \{ data, dims \}/ });
});

test('bare arrays, and arrays from another realm, are accepted', async () => {
  const model = await load(arithmetic);
  assert.deepEqual(model.run({ a: a.data, b: runInNewContext('Float32Array.of(10, 20)') }), expected);
});

test('any name is only a name', async () => {
  const name = '__proto__';
  const model = await load(
    onnxModel({
      inputs: { 'x "é"': floats(1) },
      nodes: [node('Neg', ['x "é"'], [name])],
      outputs: { [name]: floats(1) },
    }),
  );
  assert.deepEqual(Object.entries(model.run({ 'x "é"': tensor([1]) })), [[name, tensor([-1])]]);
});

describe('a wrong input is named, and leaves the model usable', async () => {
  const model = await load(arithmetic);
  for (const [what, inputs, message] of [
    ['name', { a, c: b }, /no input "c"; it has "a", "b"/],
    ['extra name', { a, b, c: b }, /no input "c"/],
    ['missing', { a }, /"b" is missing/],
    ['type', { a, b: { ...b, type: 'int32' } }, /"b" must be float32, not int32/],
    ['array', { a, b: { ...b, data: new Float64Array(2) } }, /"b".*Float32Array, not Float64Array/],
    ['shape', { a, b: tensor([1, 2, 3]) }, /"b".*\[3\].*\[2\]/],
    ['rank', { a: tensor([1, 2]), b }, /"a".*\[2\]/],
    ['length', { a: { ...a, dims: [3, 2] }, b }, /"a" has 4 values.*\[3, 2\] needs 6/],
    ['bare length', { a: new Float32Array(3), b }, /"a" has 3 values/],
    ['negative dims', { a: { ...a, dims: [-2, -2] }, b }, /"a" needs dims/],
    ['null', { a, b: null }, /"b".*not Null/],
    ['list', [a, b], /object of inputs/],
  ]) {
    test(what, () => {
      assert.throws(() => model.run(inputs), { name: 'MoteError', code: 'INVALID_INPUT', message });
      assert.deepEqual(model.run({ a, b }), expected);
    });
  }
});

test('a node that refuses its operands is named', async () => {
  const model = await load(
    onnxModel({
      inputs: { table: floats(2), at: tensorType('int64', []) },
      nodes: [node('Gather', ['table', 'at'], ['y'])],
      outputs: { y: floats() },
    }),
  );
  assert.throws(() => model.run({ table: b, at: int64(7) }), { code: 'RUN_FAILED', message: /make_y.*7/ });
  assert.deepEqual(model.run({ table: b, at: int64(1) }).y, tensor([20], []));
});

test('outputs chooses, and fills arrays', async () => {
  const model = await load(arithmetic);
  assert.deepEqual(model.run({ a, b }, { outputs: ['product'] }), { product: expected.product });
  const mine = new Float32Array(4);
  const result = model.run({ a, b }, { outputs: { sum: mine, product: null } });
  assert.deepEqual(result, expected);
  assert.equal(result.sum.data, mine);
  for (const outputs of [['nothing'], { sum: new Float32Array(5) }, { sum: new Int32Array(4) }, 'sum']) {
    assert.throws(() => model.run({ a, b }, { outputs }), { code: 'INVALID_OPTION' });
  }
});

describe('views', () => {
  test('are the memory of the model, and follow it as it grows', async () => {
    const model = await load(arithmetic);
    const big = model.view('a', [200_000, 2]);
    const small = model.view('b');
    for (const value of [1, 2]) {
      big.data.fill(value);
      small.data.set(b.data);
      const { sum } = model.run({ a: big, b: small }, { views: true });
      assert.equal(sum.data.buffer, big.data.buffer);
      assert.deepEqual([...sum.data.subarray(-2)], [10 + value, 20 + value]);
    }
  });

  test('of outputs may be the next inputs', async () => {
    const model = await load(accumulator);
    const { y, next } = model.run({ x: tensor([1]), total: tensor([2]) }, { views: true });
    assert.deepEqual(model.run({ x: next, total: y }).next, tensor([0]));
  });
});

test('maxMemory refuses a run, and not the next', async () => {
  const model = await load(arithmetic, { maxMemory: 100_000 });
  const large = tensor(new Float32Array(20_000), [10_000, 2]);
  assert.throws(() => model.run({ a: large, b }), { code: 'LIMIT_EXCEEDED', message: /maxMemory is 100000/ });
  assert.deepEqual(model.run({ a, b }), expected);
  await assert.rejects(load(arithmetic, { maxMemory: 16 }), { code: 'LIMIT_EXCEEDED' });
});

test('maxLoopIterations ends a long loop', async () => {
  const model = await load(counter, { maxLoopIterations: 100 });
  assert.throws(() => model.run({ count: int64(1e12), x: tensor([0]) }), { code: 'LIMIT_EXCEEDED', message: /100/ });
  assert.deepEqual(model.run({ count: int64(50), x: tensor([0]) }).y, tensor([50]));
});

test('seed decides random numbers', async () => {
  const noise = onnxModel({
    inputs: { x: floats(2) },
    nodes: [node('RandomUniformLike', ['x'], ['y'])],
    outputs: { y: floats(2) },
  });
  const draw = async (seed) => (await load(noise, { seed })).run({ x: b }).y;
  assert.deepEqual(await draw(1), await draw(1));
  assert.notDeepEqual(await draw(1), await draw(2));
});

test('a disposed model says so', async () => {
  const model = await load(arithmetic);
  model.dispose();
  model.dispose();
  assert.throws(() => model.run({ a, b }), { code: 'DISPOSED' });
});

test('a trap is kept as the cause, and ends the model', async (t) => {
  const { instantiate } = WebAssembly;
  const trap = new WebAssembly.RuntimeError('unreachable');
  const mote_step = () => {
    throw trap;
  };
  t.mock.method(WebAssembly, 'instantiate', async (...args) => ({
    exports: { ...(await instantiate(...args)).exports, mote_step },
  }));
  const model = await load(arithmetic);
  assert.throws(() => model.run({ a, b }), { code: 'CRASHED', cause: trap });
  assert.throws(() => model.reset(), { code: 'CRASHED', cause: trap });
});

test('trace finds the node that made the first NaN', async () => {
  const model = await load(
    onnxModel({
      inputs: { x: floats(2, 2) },
      nodes: [node('Neg', ['x'], ['negative']), node('Sqrt', ['negative'], ['root']), node('Abs', ['root'], ['y'])],
      outputs: { y: floats(2, 2) },
    }),
  );
  assert.equal(model.trace({ x: tensor([-1, -2, -3, -4], [2, 2]) }), null);
  assert.deepEqual(model.trace({ x: tensor([-1, -2, 3, -4], [2, 2]) }), {
    node: 'make_root',
    op: 'Sqrt',
    folded: [],
    value: NaN,
    index: [1, 0],
    operands: [-3],
  });
});

test('profile accounts for the steps', async () => {
  const model = await load(
    onnxModel({
      inputs: { x: floats(3, 2) },
      constants: { w: a },
      nodes: [node('MatMul', ['x', 'w'], ['y'])],
      outputs: { y: floats(3, 2) },
    }),
  );
  const { steps, memoryBytes } = model.profile({ x: new Float32Array(6) });
  const product = steps.find(({ multiplyAdds }) => multiplyAdds);
  assert.deepEqual([product.node, product.op, product.multiplyAdds], ['make_y', 'MatMul', 12]);
  assert.ok(product.milliseconds > 0 && memoryBytes > 48);
});
