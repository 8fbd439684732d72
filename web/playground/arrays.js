// Reads, converts and writes arrays with the command's own code, through web/converter/arrays.cpp.
/** @import { ElementType, Port, Tensor } from 'mote-onnx' */
import { ELEMENTS, countOf, fromRuntimeForm, unpack } from '../src/elements.js';

const [FILE, GIVEN_ELEMENTS, DIMS, NAME] = [0, 1, 2, 3];

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

/** @param {ElementType} type */
const numberOf = (type) => Number(Object.keys(ELEMENTS).find((number) => ELEMENTS[Number(number)].name === type));

/** An instance for one job, so that its memory goes back. */
async function start() {
  compiled ??= fetch(new URL('../../dist/mote-converter.wasm', import.meta.url))
    .then((response) => response.arrayBuffer())
    .then(WebAssembly.compile);
  // These jobs call none of the module's imports.
  const imports = new Proxy({}, { get: () => new Proxy({}, { get: () => () => 0 }) });
  /** @type {any} */
  const exports = (await WebAssembly.instantiate(await compiled, imports)).exports;
  exports._initialize();

  /** @type {(name: string, ...values: number[]) => { text: string, bytes: Uint8Array<ArrayBuffer>, type: number, dims: number[] }} */
  function call(name, ...values) {
    const address = exports[`arrays_${name}`](...values) >>> 0;
    const { buffer } = exports.memory;
    const [textAt, data, size, type, rank, ...dims] = new Uint32Array(buffer, address, 13);
    const rest = new Uint8Array(buffer, textAt);
    const text = new TextDecoder().decode(rest.subarray(0, rest.indexOf(0)));
    if (!data) throw new Error(text);
    return { text, bytes: new Uint8Array(buffer, data, size), type, dims: dims.slice(0, rank) };
  }

  /** @type {(operand: number, view: ArrayBufferView) => void} */
  const put = (operand, { buffer, byteOffset, byteLength }) =>
    call('operand', operand, byteLength).bytes.set(new Uint8Array(buffer, byteOffset, byteLength));

  /** Gives the number of its type.
   * @param {Tensor} tensor */
  function putTensor({ type, dims, data }) {
    const element = ELEMENTS[numberOf(type)];
    put(GIVEN_ELEMENTS, element.packedBits ? unpack(element, data, countOf(dims)) : data);
    put(DIMS, BigInt64Array.from(dims, BigInt));
    return numberOf(type);
  }
  return { call, put, putTensor };
}

/** @type {(reply: { bytes: Uint8Array<ArrayBuffer>, type: number, dims: number[] }) => Tensor} */
function tensorOf({ bytes, type, dims }) {
  const element = ELEMENTS[type];
  const data =
    element.name === 'string'
      ? new TextDecoder().decode(bytes).split('\0').slice(0, -1)
      : fromRuntimeForm(element, new element.Storage(bytes.slice().buffer));
  return { type: element.name, dims, data };
}

/** Stops one byte past `size`, which is enough to show that the file is damaged.
 * @type {(bytes: Uint8Array<ArrayBuffer>, size: number) => Promise<Uint8Array>} */
async function inflate(bytes, size) {
  const inflated = new Uint8Array(size + 1);
  const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate-raw')).getReader();
  let filled = 0;
  while (filled <= size) {
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    if (!value) break;
    inflated.set(value.subarray(0, inflated.length - filled), filled);
    filled += value.length;
  }
  return inflated.subarray(0, filled);
}

/** The arrays in a .npy, .npz or .pb file. Only those of an .npz file have names.
 * @type {(file: Blob) => Promise<{ name?: string, tensor: Tensor }[]>} */
export async function readArrays(file) {
  const { call, put } = await start();
  put(FILE, new Uint8Array(await file.arrayBuffer()));
  const whole = call('read');
  if (whole.type) return [{ tensor: tensorOf(whole) }];
  const arrays = [];
  for (let index = 0, count = whole.bytes.length; index < count; index++) {
    const { text, bytes, dims } = call('member', index);
    put(GIVEN_ELEMENTS, dims.length ? await inflate(bytes, dims[0]) : bytes.slice());
    arrays.push({ name: text, tensor: tensorOf(call('read_member', index)) });
  }
  return arrays;
}

/** The tensor in the port's type, where that loses no meaning.
 * @type {(tensor: Tensor, port: Pick<Port, 'name' | 'type' | 'scale' | 'zeroPoint'>) => Promise<Tensor>} */
export async function fit(tensor, { name, type, scale = 0, zeroPoint = 0 }) {
  if (tensor.type === 'string') throw new Error(`input "${name}" must be ${type}, not string`);
  const { call, put, putTensor } = await start();
  put(NAME, new TextEncoder().encode(name));
  return tensorOf(call('fit', putTensor(tensor), numberOf(type), scale, zeroPoint));
}

/** @param {Tensor} tensor */
export async function writeNpy(tensor) {
  const { call, putTensor } = await start();
  return new Blob([call('write', putTensor(tensor)).bytes]);
}
