// Tensors from what the user types, or made up. Floats are rounded to the input's own type later.
/** @import { Port, Tensor } from 'mote-onnx' */
import { countOf } from '../src/elements.js';

/** Filling more would stall the page. A file can give more. */
const MAX_ELEMENTS = 2 ** 24;

/** The largest finite value, where it is far from float32's.
 * @type {Record<string, number>} */
const LARGEST = {
  float64: 1e308,
  float16: 65504,
  float8e4m3fn: 448,
  float8e4m3fnuz: 240,
  float8e5m2: 57344,
  float8e5m2fnuz: 57344,
  float6e3m2: 28,
  float6e2m3: 7.5,
  float4e2m1: 6,
};

/** @type {Record<string, (type: string) => number>} */
export const FILLS = {
  'random, 0 to 1': () => Math.random(),
  'random, −1 to 1': () => 2 * Math.random() - 1,
  'all zero': () => 0,
  'all one': () => 1,
  'huge, to provoke a NaN': (type) => (2 * Math.random() - 1) * (LARGEST[type] ?? 3e38),
};

/** @param {Port} port */
export const isFloat = ({ type }) => type.includes('float');

/** @type {(port: Port, message: string) => never} */
export function refuse({ name }, message) {
  throw Object.assign(new Error(`input "${name}" ${message}`), { code: 'INVALID_INPUT' });
}

/** @type {(port: Port, dims: number[]) => number} */
export function checkedCount(port, dims) {
  const count = countOf(dims);
  if (count > MAX_ELEMENTS || dims.some((size) => size > MAX_ELEMENTS)) {
    refuse(
      port,
      `would be ${dims.join(' × ')}, and this page makes at most ${MAX_ELEMENTS.toLocaleString('en')} values`,
    );
  }
  return count;
}

/** @type {(port: Port, dims: number[], next: (type: string) => number) => Tensor} */
export function madeUp(port, dims, next) {
  const type = port.type === 'float64' ? 'float64' : 'float32';
  const data = new (type === 'float64' ? Float64Array : Float32Array)(checkedCount(port, dims));
  for (let index = 0; index < data.length; index++) data[index] = next(port.type);
  return { type, dims, data };
}

/** @type {(port: Port, word: string) => number} */
function parseReal(port, word) {
  const value = Number(word.replace(/^([+-]?)inf(inity)?$/i, '$1Infinity'));
  if (Number.isNaN(value) && !/^[+-]?nan$/i.test(word)) refuse(port, `takes numbers, and "${word}" is not one`);
  if (Math.abs(value) === Infinity && !/inf/i.test(word)) refuse(port, `is ${port.type}, which cannot hold ${word}`);
  return value;
}

/** @type {(port: Port, word: string) => bigint} */
function parseWhole(port, word) {
  const bits = BigInt(/\d+/.exec(port.type)?.[0] ?? 1);
  const least = port.type.startsWith('int') ? -(1n << (bits - 1n)) : 0n;
  const most = least + (1n << bits) - 1n;
  const digits = { true: '1', false: '0' }[word.toLowerCase()] ?? /^([+-]?\d+)(\.0*)?$/.exec(word)?.[1];
  const value = digits ? BigInt(digits) : Number.isSafeInteger(Number(word)) ? BigInt(Number(word)) : undefined;
  if (value === undefined || value < least || value > most) {
    refuse(port, `is ${port.type}, which takes whole numbers from ${least} to ${most}, not ${word}`);
  }
  return value;
}

/** Strings are one to a line. Numbers may be as a spreadsheet, NumPy or JSON prints them.
 * @type {(port: Port, text: string) => string[]} */
export function wordsOf(port, text) {
  if (port.type === 'string') return text.replace(/\n$/, '').split('\n');
  const hasDecimalCommas = /(^|\s|;)[-+−]?\d+,\d+(e[-+]?\d+)?[ \t;]+[-+−]?\d/i.test(text) && !text.includes('.');
  if (hasDecimalCommas)
    refuse(port, 'has commas that may be decimal points: write 1.5, and put commas only between values');
  return text.replaceAll('−', '-').match(/[^\s,;[\](){}]+/g) ?? [];
}

/** One word stands for every element.
 * @type {(port: Port, dims: number[], words: string[]) => Tensor} */
export function typed(port, dims, words) {
  const count = checkedCount(port, dims);
  if (words.length !== 1 && words.length !== count) {
    refuse(
      port,
      `takes ${count === 1 ? 'one value' : `${count} values, or one for all`}, but ${words.length} are typed`,
    );
  }
  /** @type {(type: Tensor['type'], Storage: any, values: unknown[]) => Tensor} */
  const spread = (type, Storage, values) => ({
    type,
    dims,
    data: values.length === count ? Storage.from(values) : new Storage(count).fill(values[0]),
  });
  if (port.type === 'string') return spread('string', Array, words);
  if (isFloat(port) || port.scale) {
    return spread(
      'float64',
      Float64Array,
      words.map((word) => parseReal(port, word)),
    );
  }
  const values = words.map((word) => parseWhole(port, word));
  if (port.type === 'bool') return spread('bool', Uint8Array, values.map(Number));
  return port.type === 'uint64' ? spread('uint64', BigUint64Array, values) : spread('int64', BigInt64Array, values);
}
