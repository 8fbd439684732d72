// Checks the values that users give, and turns strings and containers into the plain tensors, or parts, that
// <mote/mote.h> lays down for them; and back.
/** @import { Element, Elements } from './elements.js' */
/** @import { Layout } from './instance.js' */
import { countOf, fromRuntimeForm, storedLength, unpack } from './elements.js';
import { classOf, isSize, moteError, show, showDims } from './errors.js';
import { decodeText, encodeText } from './text.js';

/** @typedef {{ data: Elements, dims: number[] }} Part */

const MAX_RANK = 8;

/** @type {(port: { name: string }, problem: string) => never} */
export function refuse({ name }, problem) {
  throw moteError('INVALID_INPUT', `input "${name}" ${problem}`);
}

/** @type {<Found extends Layout>(layouts: Found[], side: string, name: string, code?: 'INVALID_OPTION') => Found} */
export function find(layouts, side, name, code) {
  const found = layouts.find(({ port }) => port.name === name);
  if (found) return found;
  const names = layouts.map(({ port }) => `"${port.name}"`).join(', ');
  throw moteError(code ?? 'INVALID_INPUT', `the model has no ${side} "${name}"; it has ${names || 'none'}`);
}

/** The shape of `length` bare elements, where the port leaves at most one dimension open.
 * @type {(layout: Layout, length: number) => number[]} */
function inferDims({ port }, length) {
  const fixed = port.dims?.filter((size) => typeof size === 'number') ?? [];
  if (!port.dims || port.dims.length - fixed.length > 1) {
    refuse(port, `has a dynamic shape, so it needs { data, dims }`);
  }
  return port.dims.map((size) => (typeof size === 'number' ? size : Math.ceil(length / countOf(fixed)) || 0));
}

/** @type {(port: { name: string }, dims: any) => void} */
export function checkDims(port, dims) {
  if (!Array.isArray(dims) || dims.length > MAX_RANK || ![...dims].every(isSize)) {
    refuse(
      port,
      `needs dims of at most ${MAX_RANK} whole numbers, not ${Array.isArray(dims) ? showDims(dims) : show(dims)}`,
    );
  }
}

/** Checks a tensor or a bare array, and gives its elements as the runtime holds them.
 * @type {(layout: Layout, value: any) => Part} */
export function checkTensor(layout, value) {
  const { port, element } = layout;
  const { name, Storage } = element;
  let data = value?.data ?? value;
  if ((value?.type ?? name) !== name) refuse(port, `must be ${name}, not ${show(value.type)}`);
  const given = classOf(data);
  if (given === (name === 'float16' ? 'Float16Array' : name === 'uint8' && 'Uint8ClampedArray')) {
    data = new Storage(data.buffer, data.byteOffset, data.length);
  } else if (given !== Storage.name) {
    refuse(port, `is ${name}, so its data must be ${Storage.name}, not ${given}`);
  }
  const dims = value.dims ?? inferDims(layout, data.length);
  checkDims(port, dims);
  const count = countOf(dims);
  const length = storedLength(element, count);
  if (data.length !== length)
    refuse(port, `has ${data.length} values, but the shape ${showDims(dims)} needs ${length}`);
  return { data: !IS_LEAN && element.packedBits ? unpack(element, data, count) : data, dims };
}

/** @type {(layout: Layout, element: Element, tensor: Part) => Part[]} */
function tensorParts({ port }, element, { data, dims }) {
  if (element.name !== 'string') return [{ data, dims }];
  const rows = Array.from(data, (text) =>
    typeof text === 'string' ? encodeText(text) : refuse(port, `must hold strings, not ${classOf(text)}`),
  );
  const width = rows.reduce((widest, row) => Math.max(widest, row.length), 1);
  const table = new Uint8Array(rows.length * width);
  rows.forEach((row, index) => table.set(row, index * width));
  return [
    { data: rows.map((_, index) => index), dims },
    { data: table, dims: [rows.length, width] },
  ];
}

/** The parts of a map's keys or values.
 * @type {(layout: Layout, element: Element, list: any[], dims?: number[]) => Part[]} */
function scalarParts(layout, element, list, dims = [list.length]) {
  const { name } = element;
  const fits = name.includes('int') ? Number.isInteger : (/** @type {unknown} */ item) => typeof item === 'number';
  const toNumber = (/** @type {any} */ item) => {
    if (typeof item !== 'bigint' && !fits(item)) refuse(layout.port, `must hold ${name}, not ${classOf(item)} ${item}`);
    return name.endsWith('int64') ? BigInt(item) : Number(item);
  };
  return tensorParts(layout, element, { data: name === 'string' ? list : list.map(toNumber), dims });
}

/** @type {(layout: Layout, maps: any[], isSequence: boolean) => Part[]} */
function mapParts(layout, maps, isSequence) {
  for (const map of maps) if (classOf(map) !== 'Map') refuse(layout.port, `needs a Map, not ${classOf(map)}`);
  const keys = [...(maps[0]?.keys() ?? [])];
  if (maps.some((map) => map.size !== keys.length)) refuse(layout.port, 'needs the same keys in every Map');
  const values = maps.flatMap((map) => keys.map((key) => map.get(key)));
  return [
    ...scalarParts(layout, layout.keyElement, keys),
    ...scalarParts(layout, layout.element, values, isSequence ? [maps.length, keys.length] : undefined),
  ];
}

/** @type {(layout: Layout, items: unknown[]) => Part[]} */
function sequenceParts(layout, items) {
  const tensors = Array.from(items, (item) => checkTensor(layout, item));
  const ranks = tensors.length ? tensors.map(({ dims }) => dims.length) : [layout.port.dims?.length ?? 0];
  const rank = ranks.reduce((highest, next) => Math.max(highest, next));
  const shapeRow = (/** @type {Part} */ { dims }) =>
    Array.from({ length: rank }, (_, axis) => BigInt(dims[axis] ?? -1));
  const data = tensors.flatMap((tensor) => [...tensor.data]);
  return [
    ...tensorParts(layout, layout.element, { data, dims: [data.length] }),
    { data: tensors.flatMap(shapeRow), dims: [tensors.length, rank] },
  ];
}

/** A tensor of zeros or empty strings.
 * @type {(layout: Layout, dims: number[]) => Part} */
export function blankTensor({ element }, dims) {
  const data = new element.Storage(storedLength(element, countOf(dims)));
  return { data: element.name === 'string' ? data.fill('') : data, dims };
}

/** @type {(layout: Layout, value: any, kinds?: string[]) => Part[]} */
export function toParts(layout, value, [kind, ...inner] = layout.kinds) {
  if (!kind) return tensorParts(layout, layout.element, checkTensor(layout, value));
  if (kind === 'map') return mapParts(layout, [value], false);
  if (kind === 'sequence') {
    if (!Array.isArray(value)) refuse(layout.port, `is a sequence, so it must be an array, not ${classOf(value)}`);
    return inner[0] ? mapParts(layout, value, true) : sequenceParts(layout, value);
  }
  // The parts of absent content are ignored, but must still fit the port.
  const dims = layout.port.dims?.map((size) => (typeof size === 'number' ? size : 1)) ?? [];
  const content = value ?? (!inner[0] ? blankTensor(layout, dims) : inner[0] === 'map' ? new Map() : []);
  return [{ data: [Number(content === value)], dims: [] }, ...toParts(layout, content, inner)];
}

/** @type {(element: Element, nextPart: () => Part) => Part} */
function readElements(element, nextPart) {
  const part = nextPart();
  if (element.name !== 'string') return part;
  const table = nextPart();
  const width = table.dims[1];
  const textOf = (/** @type {number} */ row) => {
    const bytes = table.data.subarray(row * width, (row + 1) * width);
    let end = bytes.length;
    while (end && !bytes[end - 1]) end--;
    return decodeText(bytes.subarray(0, end));
  };
  return { data: Array.from(part.data, textOf), dims: part.dims };
}

/** Copies a value out of the runtime.
 * @type {(layout: Layout, nextPart: () => Part, kinds?: string[]) => any} */
export function fromParts(layout, nextPart, [kind, ...inner] = layout.kinds) {
  const { element } = layout;
  if (kind === 'optional') return nextPart().data[0] ? fromParts(layout, nextPart, inner) : null;
  const keys = kind === 'map' || inner[0] ? [...readElements(layout.keyElement, nextPart).data] : undefined;
  const { data, dims } = readElements(element, nextPart);
  let used = 0;
  /** @type {(length: number, item: (_: unknown, index: number) => unknown) => unknown[]} */
  const list = (length, item) => {
    if (length > 2 ** 24) throw moteError('LIMIT_EXCEEDED', `output "${layout.port.name}" has ${length} items`);
    return Array.from({ length }, item);
  };
  if (keys) {
    const nextMap = () => new Map(keys.map((key) => [key, data[used++]]));
    return kind === 'map' ? nextMap() : list(dims[0], nextMap);
  }
  if (!kind) return { type: element.name, data: fromRuntimeForm(element, data), dims };
  const shapes = nextPart();
  const [length, rank] = shapes.dims;
  return list(length, (_, index) => {
    const row = shapes.data.subarray(index * rank, (index + 1) * rank);
    const shape = Array.from(row, Number).filter((size) => size >= 0);
    return {
      type: element.name,
      data: fromRuntimeForm(element, data.slice(used, (used += countOf(shape)))),
      dims: shape,
    };
  });
}
