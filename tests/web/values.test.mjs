import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fromBFloat16, fromFloat16, load, toBFloat16, toFloat16 } from 'mote-onnx';
import { randomNumbers, tensor } from './support/models.mjs';
import {
  TYPE_NUMBERS,
  floats,
  mapType,
  node,
  onnxModel,
  optionalType,
  sequenceType,
  tensorType,
} from './support/onnx.mjs';

const unary = (op, from, to, attributes) =>
  load(onnxModel({ inputs: { x: from }, nodes: [node(op, ['x'], ['y'], attributes)], outputs: { y: to } }));

describe('each element type means the same to JavaScript and the runtime', () => {
  for (const [type, data, values] of [
    ['float64', Float64Array.of(-1.5, 0, 3), [-1.5, 0, 3]],
    ['int8', Int8Array.of(-128, 0, 127), [-128, 0, 127]],
    ['uint8', Uint8Array.of(0, 1, 255), [0, 1, 255]],
    ['int16', Int16Array.of(-32768, 0, 5), [-32768, 0, 5]],
    ['uint16', Uint16Array.of(0, 1, 65535), [0, 1, 65535]],
    ['int32', Int32Array.of(-(2 ** 31), 0, 5), [-(2 ** 31), 0, 5]],
    ['uint32', Uint32Array.of(0, 1, 2 ** 31), [0, 1, 2 ** 31]],
    ['int64', BigInt64Array.of(-(2n ** 40n), 0n, 5n), [-(2 ** 40), 0, 5]],
    ['uint64', BigUint64Array.of(0n, 1n, 2n ** 63n), [0, 1, 2 ** 63]],
    ['bool', Uint8Array.of(1, 0, 1), [1, 0, 1]],
    ['float16', Uint16Array.of(0x3c00, 0xc000, 0x7bff), [1, -2, 65504]],
    ['bfloat16', Uint16Array.of(0x3f80, 0xc000, 0), [1, -2, 0]],
    ['float8e4m3fn', Uint8Array.of(0x38, 0xc0, 0x7e), [1, -2, 448]],
    ['float8e4m3fnuz', Uint8Array.of(0x40, 0xc8, 0x7f), [1, -2, 240]],
    ['float8e5m2', Uint8Array.of(0x3c, 0xc0, 0x7b), [1, -2, 57344]],
    ['float8e5m2fnuz', Uint8Array.of(0x40, 0xc4, 0x7f), [1, -2, 57344]],
    ['float8e8m0', Uint8Array.of(127, 128, 126), [1, 2, 0.5]],
    ['int4', Uint8Array.of(0x78, 0x0f), [-8, 7, -1]],
    ['uint4', Uint8Array.of(0x78, 0x0f), [8, 7, 15]],
    ['float4e2m1', Uint8Array.of(0xc2, 0x07), [1, -2, 6]],
    ['float6e2m3', Uint8Array.of(0x08, 0xfc, 0x01), [1, -2, 7.5]],
    ['float6e3m2', Uint8Array.of(0x0c, 0xfc, 0x01), [1, -2, 28]],
    ['int2', Uint8Array.of(0b00_11_01_10, 0b11), [-2, 1, -1, 0, -1]],
    ['uint2', Uint8Array.of(0b00_11_01_10, 0b11), [2, 1, 3, 0, 3]],
  ]) {
    test(type, async () => {
      const given = { type, data, dims: [values.length] };
      const widen = await unary('Cast', tensorType(type, ['n']), floats('n'), { to: TYPE_NUMBERS.float32 });
      const narrow = await unary('Cast', floats('n'), tensorType(type, ['n']), { to: TYPE_NUMBERS[type] });
      assert.deepEqual(widen.run({ x: given }).y, tensor(values));
      assert.deepEqual(narrow.run({ x: tensor(values) }).y, given);
    });
  }
});

test('any bool but 0 is true', async () => {
  const model = await unary('Not', tensorType('bool', [3]), tensorType('bool', [3]));
  const x = { type: 'bool', data: Uint8Array.of(0, 1, 2), dims: [3] };
  for (let run = 0; run < 2; run++) assert.deepEqual(model.run({ x }).y.data, Uint8Array.of(1, 0, 0));
});

test('canvas pixels are uint8', async () => {
  const model = await unary('Cast', tensorType('uint8', [2]), floats(2), { to: TYPE_NUMBERS.float32 });
  assert.deepEqual(model.run({ x: Uint8ClampedArray.of(3, 255) }).y, tensor([3, 255]));
});

test('strings', async () => {
  const strings = tensorType('string', ['n']);
  const model = await load(
    onnxModel({ inputs: { x: strings }, nodes: [node('StringConcat', ['x', 'x'], ['y'])], outputs: { y: strings } }),
  );
  assert.deepEqual(model.run({ x: ['', 'é😀', '%41'] }).y, {
    type: 'string',
    data: ['', 'é😀é😀', '%41%41'],
    dims: [3],
  });
  assert.deepEqual(model.run({ x: [] }).y.data, []);
  assert.throws(() => model.run({ x: ['a', 1] }), { code: 'INVALID_INPUT', message: /"x" must hold strings/ });
});

test('sequences', async () => {
  const list = sequenceType(floats('m', 'n'));
  const model = await load(
    onnxModel({
      inputs: { list, item: floats('m', 'n') },
      nodes: [node('SequenceInsert', ['list', 'item'], ['y'])],
      outputs: { y: list },
    }),
  );
  assert.equal(model.inputs[0].kind, 'sequence');
  const items = [tensor([1, 2], [1, 2]), tensor([], [0, 3]), tensor([3, 4, 5], [3, 1])];
  assert.deepEqual(model.run({ list: items.slice(0, 2), item: items[2] }).y, items);
  assert.deepEqual(model.run({ list: [], item: items[0] }).y, [items[0]]);
  assert.throws(() => model.run({ list: items[0], item: items[0] }), { code: 'INVALID_INPUT', message: /an array/ });
});

test('optionals', async () => {
  const model = await unary('Identity', optionalType(floats(2)), optionalType(floats(2)));
  assert.equal(model.outputs[0].kind, 'optional');
  assert.deepEqual(model.run({ x: tensor([1, 2]) }).y, tensor([1, 2]));
  assert.equal(model.run({ x: null }).y, null);
  assert.equal(model.run({}).y, null);
});

test('maps', async () => {
  const zip = await unary('ai.onnx.ml.ZipMap', floats('n', 2), sequenceType(mapType('int64', 'float32')), {
    classlabels_int64s: [7, 9],
  });
  const pairs = (first, second) => new Map().set(7n, first).set(9n, second);
  assert.deepEqual(zip.run({ x: tensor([1, 2, 3, 4], [2, 2]) }).y, [pairs(1, 2), pairs(3, 4)]);

  const vectorize = await unary('ai.onnx.ml.DictVectorizer', mapType('string', 'float32'), floats(1, 3), {
    string_vocabulary: ['a', 'b', 'c'],
  });
  assert.deepEqual([vectorize.inputs[0].kind, vectorize.inputs[0].keyType], ['map', 'string']);
  assert.deepEqual(vectorize.run({ x: new Map().set('c', 5).set('a', 2) }).y, tensor([2, 0, 5], [1, 3]));
  assert.throws(() => vectorize.run({ x: { a: 1 } }), { code: 'INVALID_INPUT', message: /needs a Map/ });
});

for (const [type, encode, decode] of [
  ['float16', toFloat16, fromFloat16],
  ['bfloat16', toBFloat16, fromBFloat16],
]) {
  test(`the ${type} helpers agree with the runtime's casts`, async () => {
    const widen = await unary('Cast', tensorType(type, ['n']), floats('n'), { to: TYPE_NUMBERS.float32 });
    const narrow = await unary('Cast', floats('n'), tensorType(type, ['n']), { to: TYPE_NUMBERS[type] });
    const all = Uint16Array.from({ length: 65536 }, (_, bits) => bits);
    const exact = decode(all);
    assert.deepEqual([...exact], [...widen.run({ x: all }).y.data]);

    const next = randomNumbers(1);
    const ties = exact.map((value, bits) => (value + exact[bits + 1]) / 2);
    const anyBits = new Float32Array(Uint32Array.from(all, () => next() * 2 ** 32).buffer);
    for (const values of [exact, ties, anyBits, Float32Array.of(65519.99, 65520)]) {
      assert.deepEqual([...decode(encode(values))], [...decode(narrow.run({ x: values }).y.data)]);
    }
  });
}
