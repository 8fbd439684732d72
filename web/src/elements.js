// Element types, and how JavaScript's form of each differs from the runtime's.
/** @import { ElementType } from '../types/index.js' */

/**
 * Any typed array. TypeScript cannot call methods on the union of the number and bigint ones.
 * @typedef {any} Elements
 * @typedef {{ name: ElementType, Storage: any, packedBits: number }} Element
 */

/** @type {(name: ElementType, Storage?: unknown, packedBits?: number) => Element} */
const element = (name, Storage = Uint8Array, packedBits = 0) => ({ name, Storage, packedBits });

/** By mote_type.
 * @type {Record<number, Element>} */
export const ELEMENTS = {
  1: element('float32', Float32Array),
  2: element('uint8'),
  3: element('int8', Int8Array),
  4: element('uint16', Uint16Array),
  5: element('int16', Int16Array),
  6: element('int32', Int32Array),
  7: element('int64', BigInt64Array),
  8: element('string', Array),
  9: element('bool'),
  10: element('float16', Uint16Array),
  11: element('float64', Float64Array),
  12: element('uint32', Uint32Array),
  13: element('uint64', BigUint64Array),
  16: element('bfloat16', Uint16Array),
  17: element('float8e4m3fn'),
  18: element('float8e4m3fnuz'),
  19: element('float8e5m2'),
  20: element('float8e5m2fnuz'),
  21: element('uint4', Uint8Array, 4),
  22: element('int4', Uint8Array, 4),
  23: element('float4e2m1', Uint8Array, 4),
  24: element('float8e8m0'),
  25: element('uint2', Uint8Array, 2),
  26: element('int2', Uint8Array, 2),
  27: element('float6e2m3', Uint8Array, 6),
  28: element('float6e3m2', Uint8Array, 6),
};

/** @param {readonly number[]} dims */
export const countOf = (dims) => dims.reduce((count, size) => count * size, 1);

/** The length of the `data` that holds `count` elements.
 * @type {(element: Element, count: number) => number} */
export const storedLength = ({ packedBits }, count) => (packedBits ? Math.ceil((count * packedBits) / 8) : count);

/** Gives each element of a packed type a byte.
 * @type {(element: Element, data: Elements, count: number) => Elements} */
export function unpack({ name, packedBits }, data, count) {
  const spareBits = 32 - packedBits;
  return new Uint8Array(count).map((_, index) => {
    const bit = index * packedBits;
    const topAligned = (data[bit >>> 3] | (data[(bit >>> 3) + 1] << 8)) << (spareBits - (bit & 7));
    return name.startsWith('int') ? topAligned >> spareBits : topAligned >>> spareBits;
  });
}

/** Copies elements out of the runtime, packing those narrower than a byte.
 * @type {(element: Element, data: Elements) => Elements} */
export function fromRuntimeForm(element, data) {
  const { packedBits } = element;
  if (!packedBits) return data.slice();
  const packed = new Uint8Array(storedLength(element, data.length));
  for (let index = 0, bit = 0; index < data.length; index++, bit += packedBits) {
    const placed = (data[index] & ((1 << packedBits) - 1)) << (bit & 7);
    packed[bit >>> 3] |= placed;
    if (placed > 255) packed[(bit >>> 3) + 1] = placed >> 8;
  }
  return packed;
}
