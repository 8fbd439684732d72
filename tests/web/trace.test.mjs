// tests/runtime/test_trace.py covers which node is blamed. These cover the JavaScript side.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'mote-onnx';
import { accumulator, arithmetic, convolutions, randomTensor, tensor } from './support/models.mjs';
import { floats, node, onnxModel } from './support/onnx.mjs';

test('trace names the node, the element and the operands, or gives null', async () => {
  const model = await load(arithmetic);
  const [a, b] = [tensor([1, 2, 3, 2 ** 100], [2, 2]), tensor([1, 2 ** 40])];
  const found = { node: 'make_product', op: 'Mul', folded: [], index: [1, 1], value: Infinity };
  assert.deepEqual(model.trace({ a, b }), { ...found, operands: [2 ** 100, 2 ** 40] });
  assert.equal(model.trace({ a, b: tensor([NaN, Infinity]) }), null);
  assert.throws(() => model.trace({ a }), { code: 'INVALID_INPUT' });
});

test('nodes that were folded into the culprit are listed', async () => {
  const model = await load(
    onnxModel({
      inputs: { x: floats(1, 2) },
      constants: { w: tensor([1, 0, 0, 1], [2, 2]), gain: tensor([1, -1024]) },
      nodes: [node('MatMul', ['x', 'w'], ['h']), node('Mul', ['h', 'gain'], ['y'])],
      outputs: { y: floats(1, 2) },
    }),
  );
  const { node: name, folded, index, value } = model.trace({ x: tensor([1, 2 ** 120], [1, 2]) });
  assert.deepEqual([name, folded, index, value], ['make_h', ['make_y'], [0, 1], -Infinity]);
});

test('tracing neither advances the state nor loses it', async () => {
  const model = await load(accumulator, { state: { next: 'total' } });
  model.run({ x: tensor([2 ** 127]) });
  assert.deepEqual(model.trace({ x: tensor([2 ** 127]) }).operands, [2 ** 127, 2 ** 127]);
  assert.deepEqual([...model.run({ x: tensor([0]) }).y.data], [-(2 ** 127)]);
});

test('a model with threads grows its memory for a trace, and runs as before afterwards', async () => {
  const [plain, model] = [await load(convolutions, { threads: 2 }), await load(convolutions, { threads: 2 })];
  const [{ name, dims }] = model.inputs;
  const inputs = { [name]: randomTensor(dims.map((size, axis) => (typeof size === 'number' ? size : axis ? 96 : 1))) };
  assert.equal(model.trace(inputs), null);
  assert.deepEqual(model.run(inputs), plain.run(inputs));
  plain.dispose();
  model.dispose();
});
