// onnxruntime-web's Tensor, for data on the CPU.
/** @import { FromImageOptions, ToImageOptions } from '../types/ort.js' */
import { ELEMENTS, countOf, storedLength } from './elements.js';
import { classOf, isSize, moteError, show, showDims } from './errors.js';
import { toFloat16 } from './half.js';
import { imageToTensor, tensorToImage, tensorToUrl } from './ort-image.js';

const BY_NAME = new Map(Object.values(ELEMENTS).map((element) => [String(element.name), element]));

/** Of the same classes as onnxruntime-web's errors.
 * @type {(message: string, Kind?: ErrorConstructor) => Error} */
const invalid = (message, Kind = TypeError) => moteError('INVALID_INPUT', message, undefined, Kind);

/** The tensors whose elements have yet to be fetched.
 * @type {WeakSet<object>} */
const deferred = new WeakSet();

/** @param {any} data */
function inferType(data) {
  if (Array.isArray(data)) {
    const type = /** @type {Record<string, string>} */ ({ string: 'string', boolean: 'bool' })[typeof data[0]];
    if (!type) throw invalid('only an array of strings or booleans tells its own type');
    return type;
  }
  const given = classOf(data).replace('Clamped', '');
  if (given === 'Float16Array') return 'float16';
  const element = Object.values(ELEMENTS).find(({ Storage }) => Storage.name === given);
  if (!element) throw invalid(`a tensor's data cannot be ${given}`);
  return element.name;
}

/** As in onnxruntime-web, float16 data is a Float16Array wherever there is such a thing.
 * @type {(element: import('./elements.js').Element, data: any) => any} */
function storageFor({ name, Storage, packedBits }, data) {
  const given = classOf(data);
  const Half = name === 'float16' && /** @type {any} */ (globalThis).Float16Array;
  if (Half && given === 'Uint16Array') return new Half(data.buffer, data.byteOffset, data.length);
  if (given === (Half || Storage).name) return data;
  if (given === 'Array' && name === 'float16') return Half ? Half.from(data) : toFloat16(data);
  if (given === 'Array' && name.endsWith('int64')) return Storage.from(data, BigInt);
  const holdsNumbers = !packedBits && !/^(bfloat|float8)/.test(name);
  if ((given === 'Array' && holdsNumbers) || (given === 'Uint8ClampedArray' && name === 'uint8'))
    return Storage.from(data);
  throw invalid(`a ${name} tensor's data must be ${Storage.name}, not ${given}`);
}

/** @type {typeof storageFor} */
function checkedStorage(element, data) {
  try {
    return storageFor(element, data);
  } catch (/** @type {any} */ error) {
    throw error.code ? error : invalid(`a ${element.name} tensor cannot hold these values: ${error.message}`);
  }
}

export class Tensor {
  /** Takes (type, data, dims), or (data, dims) where the data tells its type. Without dims, it is a vector.
   * @param {any[]} parts */
  constructor(...parts) {
    const [type, data, dims] = typeof parts[0] === 'string' ? parts : [inferType(parts[0]), ...parts];
    const element = BY_NAME.get(type);
    if (!element) throw invalid(`there is no tensor type ${show(type)}`);
    // The peer's name, which some programs read, and which outlives a postMessage.
    this.cpuData = checkedStorage(element, data);
    /** @type {string} */
    this.type = type;
    /** @type {readonly number[]} */
    this.dims = dims ?? [this.cpuData.length];
    if (!Array.isArray(this.dims) || !this.dims.every(isSize)) {
      throw invalid(
        `a tensor's dims must be an array of whole numbers, not ${Array.isArray(dims) ? showDims(dims) : show(dims)}`,
      );
    }
    this.size = countOf(this.dims);
    if (storedLength(element, this.size) !== this.cpuData.length) {
      throw invalid(
        `the data has ${this.cpuData.length} values, but ${showDims(this.dims)} has ${this.size}`,
        RangeError,
      );
    }
  }

  /** Libraries also make tensors with onnxruntime-common, which an alias may not have replaced.
   * @param {any} value */
  static [Symbol.hasInstance](value) {
    if (this !== Tensor) return Object.prototype.isPrototypeOf.call(this.prototype, value);
    return typeof value?.getData === 'function' && 'cpuData' in value;
  }

  get location() {
    return deferred.has(this) || this.cpuData ? 'cpu' : 'none';
  }

  get data() {
    if (!this.cpuData) throw moteError('DISPOSED', 'the tensor has been disposed of');
    return this.cpuData;
  }

  async getData() {
    return this.data;
  }

  /** @param {readonly number[]} dims */
  reshape(dims) {
    return new Tensor(this.type, this.data, dims);
  }

  dispose() {
    this.cpuData = undefined;
  }

  /** @param {ToImageOptions} options */
  toImageData(options = {}) {
    return tensorToImage(this, options ?? {});
  }

  /** @param {ToImageOptions} options */
  toDataURL(options = {}) {
    return tensorToUrl(this, options ?? {});
  }

  /**
   * @param {ImageData | CanvasImageSource | string} image
   * @param {FromImageOptions} [options]
   */
  static async fromImage(image, options) {
    const { data, dims } = await imageToTensor(image, options);
    return new Tensor(data, dims);
  }

  /** @type {(type: string, data: unknown, dims?: readonly number[]) => Tensor} */
  static fromPinnedBuffer(type, data, dims) {
    return new Tensor(type, data, dims);
  }
}

/** Whether this is a tensor from `deferredTensor` that nobody has read or disposed of.
 * @param {any} tensor */
export const isUnread = (tensor) => deferred.has(tensor);

/** A tensor whose elements are fetched when something first looks at them, a structured clone included.
 * @type {(type: string, dims: number[], fetchData: () => unknown) => Tensor} */
export function deferredTensor(type, dims, fetchData) {
  const tensor = Object.assign(Object.create(Tensor.prototype), { type, dims, size: countOf(dims) });
  const set = (/** @type {unknown} */ value) => {
    deferred.delete(tensor);
    return Object.defineProperty(tensor, 'cpuData', { value, writable: true }).cpuData;
  };
  const get = () => set(new Tensor(type, fetchData(), dims).cpuData);
  deferred.add(tensor);
  return Object.defineProperty(tensor, 'cpuData', { get, set, enumerable: true, configurable: true });
}
