// Models that several tests use.
import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { floats, node, onnxModel, tensorType } from './onnx.mjs';

export const ROOT = join(import.meta.dirname, '../../..');

export const tensor = (values, dims = [values.length]) => ({ type: 'float32', data: Float32Array.from(values), dims });
export const int64 = (value) => ({ type: 'int64', data: BigInt64Array.of(BigInt(value)), dims: [] });

/** Numbers in [0, 1), the same for the same seed. */
export function randomNumbers(seed) {
  return () => {
    seed = (seed + 0x9e3779b9) | 0;
    let bits = Math.imul(seed ^ (seed >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
}

export function randomTensor(dims, seed = 1) {
  const next = randomNumbers(seed);
  return tensor(
    Float32Array.from({ length: dims.reduce((a, b) => a * b, 1) }, () => next() - 0.5),
    dims,
  );
}

export const DEMO_PATH = join(ROOT, 'examples/model/model.onnx');
export const demo = readFileSync(DEMO_PATH);
const [, trouser] = JSON.parse(readFileSync(join(ROOT, 'examples/model/samples.json')));
/** The demo model puts this in class 1. */
export const demoInputs = {
  image: tensor(
    trouser.pixels.map((pixel) => pixel / 255),
    [1, 1, 28, 28],
  ),
};
export const argmax = ({ data }) => data.indexOf(Math.max(...data));

/** sum = a + b and product = a * b, for a of any number of rows. */
export const arithmetic = onnxModel({
  inputs: { a: floats('rows', 2), b: floats(2) },
  nodes: [node('Add', ['a', 'b'], ['sum']), node('Mul', ['a', 'b'], ['product'])],
  outputs: { sum: floats('rows', 2), product: floats('rows', 2) },
  metadata: { author: 'Zoë 😀' },
});

/** next = total + x, and y = -next. */
export const accumulator = onnxModel({
  inputs: { x: floats('n'), total: floats('n') },
  nodes: [node('Add', ['x', 'total'], ['next']), node('Neg', ['next'], ['y'])],
  outputs: { y: floats('n'), next: floats('n') },
});

/** y = x + 1 + 1 ..., `count` times. */
export const counter = onnxModel({
  inputs: { count: tensorType('int64', []), x: floats(1) },
  constants: { one: tensor([1]) },
  nodes: [
    node('Loop', ['count', '', 'x'], ['y'], {
      body: {
        inputs: { i: tensorType('int64', []), go: tensorType('bool', []), before: floats(1) },
        nodes: [node('Identity', ['go'], ['again']), node('Add', ['before', 'one'], ['after'])],
        outputs: { again: tensorType('bool', []), after: floats(1) },
      },
    }),
  ],
  outputs: { y: floats(1) },
});

/** Large enough for threads to share. */
export const convolutions = onnxModel({
  inputs: { x: floats(1, 8, 'height', 'width') },
  constants: { wide: randomTensor([32, 8, 3, 3], 2), deep: randomTensor([32, 1, 3, 3], 3) },
  nodes: [
    node('Conv', ['x', 'wide'], ['first'], { pads: [1, 1, 1, 1] }),
    node('Relu', ['first'], ['active']),
    node('Conv', ['active', 'deep'], ['y'], { group: 32 }),
  ],
  outputs: { y: floats(1, 32, null, null) },
});

export const SHARED_MODELS = join(ROOT, '../shared/models');
const isRequired = process.env.MOTE_REQUIRE_ALL === '1' && process.env.MOTE_WITHOUT_SHARED !== '1';
export const sharedModelNames = isRequired || existsSync(SHARED_MODELS) ? readdirSync(SHARED_MODELS) : [];
/** Options for a test that needs them. */
export const needsSharedModels = { skip: !sharedModelNames.length && 'there is no ../shared/models' };
