// One model in a WebAssembly instance of its own: <mote/mote.h> as JavaScript sees it. web/runtime/exports.cpp asserts
// the layout of the C structures that is assumed here.
/** @import { ErrorCode, LoadOptions, Port } from '../types/index.js' */
/** @import { Element, Elements } from './elements.js' */
/** @import { Stream } from './source.js' */
import { instantiateAddon } from './addon.js';
import { ELEMENTS } from './elements.js';
import { messageOf, moteError } from './errors.js';
import { textAt } from './text.js';

/**
 * A port, with what is needed to spell its values.
 * @typedef {{ port: Port, index: number, element: Element, keyElement: Element, kinds: string[] }} Layout
 * Everything that the runtime exports takes and returns 32-bit numbers.
 * @typedef {Record<string, (...values: number[]) => number>} Exports
 * A wasm runtime, or the path of the Node.js addon.
 * @typedef {WebAssembly.Module | string} Runtime
 */

const INTERFACE_VERSION = 2;
const RELAXED_FLAG = 1;
const PAGE = 65536;
const MAX_PAGES = 65535;

// After the stack and the static data come a few structures for arguments, then the model file, then the arena.
const RESERVED = 8 * PAGE;
export const RECORD = RESERVED;
const DIMS = RESERVED + 256;
export const ERROR = RESERVED + 320;
const FILE = RESERVED + 1024;
const FIRST_ARENA_BYTES = 4 * PAGE;

const NEED_MEMORY = 1;
const PAUSED = 2;
/** From mote_status 3 on.
 * @type {ErrorCode[]} */
const CODES = ['INVALID_MODEL', 'NEWER_FORMAT', 'MISSING_KERNEL', 'INVALID_INPUT', 'RUN_FAILED', 'LIMIT_EXCEEDED'];
/** @type {Port['kind'][]} */
const KINDS = ['tensor', 'sequence', 'optional', 'map'];

/** @type {(size: number, unit: number) => number} */
const roundUp = (size, unit) => Math.ceil(size / unit) * unit;

export class Instance {
  #bytes = new Uint8Array();
  #words = new Uint32Array();
  #top = FILE;
  #allowance = Infinity;
  #maxMemory = Infinity;
  #fileBytes = 0;
  /** Whether memory has been refused since the arena was last cleared. */
  isFull = false;
  /** The mote_model. */
  model = 0;

  /** An instance with a .mote file read into its memory.
   * @type {(stream: Stream, module: Runtime) => Promise<Instance>} */
  static async holding({ total, next }, module) {
    const instance = await Instance.create(module, total);
    for (let piece; (piece = await next());) instance.append(piece);
    return instance;
  }

  /**
   * @param {Runtime} module
   * @param {number} fileBytes how many are expected
   */
  static async create(module, fileBytes) {
    const initial = Math.ceil((FILE + fileBytes + FIRST_ARENA_BYTES) / PAGE) + 1;
    if (!IS_LEAN && typeof module === 'string') {
      try {
        const { memory, exports } = instantiateAddon(module, initial);
        return new Instance(module, memory, exports);
      } catch (error) {
        throw moteError('LIMIT_EXCEEDED', `no memory for a model of ${fileBytes} bytes`, error);
      }
    }
    const shared = !IS_LEAN && WebAssembly.Module.exports(module).some(({ name }) => name === 'mote_pool_work');
    let memory;
    // A shared memory reserves its maximum at once, which is more than a phone may grant.
    for (let maximum = MAX_PAGES; !memory; maximum >>= 2) {
      try {
        memory = new WebAssembly.Memory({ initial, maximum, shared });
      } catch (error) {
        if (maximum >= initial) continue;
        const advice = 'dispose of other models, of which Chromium holds about 120 at most';
        throw moteError('LIMIT_EXCEEDED', `no memory for a model of ${fileBytes} bytes; ${advice}`, error);
      }
    }
    try {
      const exports = /** @type {Exports} */ ((await WebAssembly.instantiate(module, { env: { memory } })).exports);
      if (exports.mote_web_build?.() >> 8 !== INTERFACE_VERSION) throw new Error('it is not of this release of mote');
      return new Instance(module, memory, exports);
    } catch (error) {
      throw moteError('NO_RUNTIME', `cannot start the wasm runtime: ${messageOf(error)}`, error);
    }
  }

  /**
   * @param {Runtime} module
   * @param {WebAssembly.Memory} memory
   * @param {Exports} exports
   */
  constructor(module, memory, exports) {
    if (!IS_LEAN) this.module = module;
    this.memory = memory;
    this.exports = exports;
    this.take(0);
  }

  /** Changes whenever the memory grows. */
  get buffer() {
    return this.#bytes.buffer;
  }

  /** Sets memory aside for good, and gives its address.
   * @param {number} size */
  take(size) {
    const address = roundUp(this.#top, 64);
    const top = address + size;
    if (top > this.#bytes.length) {
      const missing = top - this.memory.buffer.byteLength;
      try {
        if (missing > 0) this.memory.grow(Math.ceil(missing / PAGE));
      } catch (error) {
        this.#refuse(`the model needs ${top} bytes of memory, more than wasm can have here`, error);
      }
      this.#bytes = new Uint8Array(this.memory.buffer);
      this.#words = new Uint32Array(this.memory.buffer);
    }
    this.#top = top;
    return address;
  }

  /** @type {(message: string, cause?: unknown) => never} */
  #refuse(message, cause) {
    this.isFull = true;
    throw moteError('LIMIT_EXCEEDED', message, cause);
  }

  /** Adds to the model's file, which must be whole before anything else is taken.
   * @param {Uint8Array} piece */
  append(piece) {
    const end = this.#fileBytes + piece.length;
    // For a file of unknown size the memory grows in steps, since each costs the engine some time.
    if (FILE + end > this.#bytes.length) this.take(FILE + end + (end >>> 4) - this.#top);
    this.#bytes.set(piece, FILE + this.#fileBytes);
    this.#top = FILE + (this.#fileBytes = end);
  }

  /** Takes `needed` bytes for the arena, in whole pages. Where maxMemory leaves less, that may still do, joined to what is
   * free already.
   * @param {number} needed */
  #takeArena(needed) {
    if (!this.#allowance || needed > this.#maxMemory) {
      this.#refuse(`the model needs ${needed} more bytes in one piece, but maxMemory is ${this.#maxMemory}`);
    }
    const size = Math.min(roundUp(needed, PAGE), this.#allowance);
    const address = this.take(size);
    this.#allowance -= size;
    return [address, size];
  }

  /** Throws for a failure. Where the runtime asks for memory, lends it and returns true: repeat the call.
   * @param {number} status */
  mustRepeat(status) {
    if (status > PAUSED) throw moteError(CODES[status - 3], textAt(this.#bytes, ERROR + 4));
    if (status !== NEED_MEMORY) return false;
    this.exports.mote_add_memory(this.model, ...this.#takeArena(this.#words[ERROR / 4]));
    return true;
  }

  /**
   * @param {LoadOptions} options
   * @param {number} threads
   */
  load({ deterministic, maxMemory = Infinity, maxLoopIterations = 0, seed = 0 }, threads) {
    const exports = this.exports;
    if (!IS_LEAN && deterministic && exports.mote_web_build() & RELAXED_FLAG) {
      throw moteError('INVALID_OPTION', 'a deterministic model cannot use the relaxed-SIMD runtime');
    }
    const arenaStart = this.#top;
    let status = NEED_MEMORY;
    for (let needed = Math.min(FIRST_ARENA_BYTES, maxMemory); status === NEED_MEMORY; needed = this.#words[ERROR / 4]) {
      this.#top = arenaStart;
      this.#allowance = this.#maxMemory = maxMemory;
      const arena = this.#takeArena(needed);
      const parallelFor = !IS_LEAN && threads > 1 ? exports.mote_pool_start(threads) : 0;
      this.#words.set([28, deterministic ? 1 : 0, maxLoopIterations, seed, threads, parallelFor, 0], RECORD / 4);
      status = exports.mote_load(FILE, this.#fileBytes, RECORD, ...arena, DIMS, ERROR);
    }
    this.mustRepeat(status);
    this.model = this.#words[DIMS / 4];
  }

  /** @param {'input' | 'output'} side */
  layouts(side) {
    /** @type {Layout[]} */
    const layouts = [];
    for (let index = 0; this.exports[`mote_${side}_port`](this.model, index, RECORD); index++) {
      const [name, type, rank, dims, , depth, containers, keyType, , zeroPoint] = this.#words.subarray(RECORD / 4);
      const kinds = Array.from(this.#bytes.subarray(containers, containers + depth), (container) => KINDS[container]);
      const element = ELEMENTS[type];
      const keyElement = ELEMENTS[keyType];
      if (!element || kinds.some((kind) => !kind) || (kinds.includes('map') && !keyElement)) {
        throw moteError('INVALID_MODEL', `${side} ${index} has an unknown type`);
      }
      const describe = (/** @type {number} */ size, /** @type {number} */ axis) => {
        const label = size < 0 && this.exports[`mote_${side}_dim_name`](this.model, index, axis) >>> 0;
        return size < 0 ? (label && textAt(this.#bytes, label)) || null : size;
      };
      const [scale] = new Float32Array(this.buffer, RECORD + 32, 1);
      const port = {
        name: textAt(this.#bytes, name),
        kind: kinds[0] ?? 'tensor',
        type: element.name,
        dims: (rank | 0) < 0 ? null : Array.from(new Int32Array(this.buffer, dims, rank), describe),
        ...(keyElement && { keyType: keyElement.name }),
        ...(scale && { scale, zeroPoint: zeroPoint | 0 }),
      };
      layouts.push({ port, index, element, keyElement, kinds });
    }
    return layouts;
  }

  metadata() {
    const entries = [];
    while (this.exports.mote_metadata(this.model, entries.length, RECORD, RECORD + 4)) {
      entries.push([0, 1].map((field) => textAt(this.#bytes, this.#words[RECORD / 4 + field])));
    }
    return Object.fromEntries(entries);
  }

  /** The elements of the mote_tensor just filled in: `known` again, if that is still the same window.
   * @type {(known?: Elements) => Elements} */
  #elements(known) {
    const words = this.#words;
    const address = words[RECORD / 4];
    const size = words[RECORD / 4 + 1];
    if (size && known?.byteOffset === address && known.byteLength === size) return known;
    const { Storage } = ELEMENTS[words[RECORD / 4 + 2]];
    return new Storage(this.buffer, size && address, size / Storage.BYTES_PER_ELEMENT);
  }

  /** Shapes one part of an input, and gives the place for its elements.
   * @type {(index: number, part: number, dims: readonly number[]) => Elements} */
  setInput(index, part, dims) {
    this.#words.set(dims, DIMS / 4);
    while (this.mustRepeat(this.exports.mote_set_input(this.model, index, part, dims.length, DIMS, RECORD, ERROR)));
    return this.#elements();
  }

  /** Runs at most `steps` steps, or all when 0, and tells whether the run has finished.
   * @param {number} steps */
  advance(steps) {
    let status;
    do status = this.exports.mote_step(this.model, steps || -1, ERROR);
    while (status && this.mustRepeat(status));
    return !status;
  }

  cancel() {
    this.exports.mote_cancel(this.model);
  }

  /** Frees all that runs have taken, the inputs too. The state stays. */
  clear() {
    this.exports.mote_release_memory(this.model);
    this.isFull = false;
  }

  /** A window on the mote_tensor that a call has just filled in.
   * @type {(known?: Elements) => { data: Elements, dims: number[] }} */
  tensor(known) {
    const words = this.#words;
    const dims = [];
    for (let axis = 0; axis < words[RECORD / 4 + 3]; axis++) dims.push(words[RECORD / 4 + 4 + axis] | 0);
    return { data: this.#elements(known), dims };
  }

  /** A window on one part of an output.
   * @type {(index: number, part: number, known?: Elements) => { data: Elements, dims: number[] }} */
  getOutput(index, part, known) {
    while (this.mustRepeat(this.exports.mote_read_output(this.model, index, part, RECORD, ERROR)));
    return this.tensor(known);
  }
}
