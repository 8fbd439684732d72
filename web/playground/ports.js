// Shows a model's inputs and outputs, and makes up values for the inputs.
/** @import { Input, Port, Value } from 'mote-onnx' */
import { fromBFloat16, fromFloat16, toBFloat16, toFloat16 } from 'mote-onnx';
import { element, rounded } from './page.js';

/** @type {Record<string, () => number>} */
export const FILLS = {
  'random, 0 to 1': Math.random,
  'random, −1 to 1': () => 2 * Math.random() - 1,
  'all zero': () => 0,
  'all one': () => 1,
  'huge, to provoke a NaN': () => (2 * Math.random() - 1) * 3e38,
};

/** @type {Record<string, any>} */
const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
};
const MAX_ELEMENTS = 2 ** 28;

/** A first guess at an open dimension: an image's side, a length, or else a batch of one.
 * @type {(label: unknown, axis: number, rank: number) => number} */
function guessSize(label, axis, rank) {
  if (/batch/i.test(String(label)) || axis === 0) return 1;
  if (rank === 4) return /past/i.test(String(label)) ? 0 : axis === 1 ? 3 : 224;
  return axis === rank - 1 ? 64 : 1;
}

/** @type {(port: Port, ...rest: (Node | string)[]) => HTMLElement} */
function portItem({ name, kind, type }, ...rest) {
  const description = kind === 'tensor' ? type : `${kind} of ${type}`;
  return element('li', {}, element('b', {}, name), element('span', { className: 'quiet' }, description), ...rest);
}

/** @type {(sizes: (Node | string)[]) => HTMLElement} */
const shapeOf = (sizes) =>
  element(
    'span',
    { className: 'shape' },
    ...(sizes.length ? sizes.flatMap((size) => [' × ', size]).slice(1) : ['scalar']),
  );

/** @type {(port: Port, dims: number[], nextFloat: () => number, integer: number) => Input} */
function makeValue({ name, kind, type }, dims, nextFloat, integer) {
  if (kind !== 'tensor') return { sequence: [], optional: null, map: new Map() }[kind];
  const count = dims.reduce((a, b) => a * b, 1);
  if (count > MAX_ELEMENTS) throw new Error(`input "${name}" is too large for this page`);
  if (type === 'string') return { type, dims, data: Array(count).fill('text') };
  if (type.endsWith('float16')) {
    return { type, dims, data: (type === 'float16' ? toFloat16 : toBFloat16)(new Float32Array(count).map(nextFloat)) };
  }
  const perByte = /t4(e|$)/.test(type) ? 2 : type.endsWith('t2') ? 4 : 1;
  const data = new (ARRAYS[type] ?? Uint8Array)(Math.ceil(count / perByte));
  if (/^float(32|64)/.test(type)) return { type, dims, data: data.map(nextFloat) };
  return { type, dims, data: data.fill(type.endsWith('64') ? BigInt(integer) : integer) };
}

/** An input's row, with a field for each open dimension and for an integer's value, and a way to make that input.
 * @param {Port} port */
export function inputRow(port) {
  const field = (/** @type {number} */ value, /** @type {string} */ title) =>
    element('input', { type: 'number', min: 0, required: true, value, title, ariaLabel: `${port.name}: ${title}` });
  const sizes = (port.dims ?? [null]).map((size, axis, all) =>
    typeof size === 'number' ? String(size) : field(guessSize(size, axis, all.length), size ?? `axis ${axis}`),
  );
  const integer = field(1, 'every value');
  const filling = element('label', { className: 'quiet range' }, 'every value is ', integer);
  const takesInteger = port.kind === 'tensor' && /int|bool/.test(port.type);
  return {
    item: portItem(port, shapeOf(sizes), takesInteger ? filling : ''),
    make(/** @type {() => number} */ nextFloat) {
      const dims = sizes.map((size) => Number(size.value ?? size));
      return makeValue(port, dims, nextFloat, Number(integer.value));
    },
  };
}

/** @param {any} tensor */
function rangeOf({ type, data }) {
  if (!data.length || /string|float8|t[24](e|$)/.test(type)) return '';
  const values = type === 'float16' ? fromFloat16(data) : type === 'bfloat16' ? fromBFloat16(data) : data;
  let [least, most, nans] = [Infinity, -Infinity, 0];
  for (const value of values) {
    if (Number.isNaN(value)) nans++;
    else [least, most] = [Math.min(least, Number(value)), Math.max(most, Number(value))];
  }
  const range = least <= most && (least < most ? `from ${rounded(least)} to ${rounded(most)}` : rounded(least));
  return [range, nans && `${nans} NaN`].filter(Boolean).join(', and ');
}

/** @type {(port: Port, value?: Value) => HTMLElement} */
export function outputRow(port, value) {
  const tensor = value && 'data' in value ? value : undefined;
  const sizes = (tensor ?? port).dims?.map((size) => String(size ?? '?')) ?? ['?'];
  return portItem(port, shapeOf(sizes), element('span', { className: 'quiet range' }, tensor ? rangeOf(tensor) : ''));
}
