// A run by names and values, in three phases so that a worker can pause between steps: feed, advance, collect.
/** @import { Inputs, LoadOptions, RunOptions, Tensor } from '../types/index.js' */
/** @import { Elements } from './elements.js' */
/** @import { Instance, Layout } from './instance.js' */
import { classOf, moteError } from './errors.js';
import { refuseOption } from './options.js';
import { lackOfState, pairPorts, undoRun } from './state.js';
import { checkDims, checkTensor, find, fromParts, refuse, toParts } from './values.js';

/**
 * A port and what is remembered of it between runs.
 * @typedef {object} Memo
 * @property {boolean} plain  one tensor, whose elements JavaScript and the runtime hold alike
 * @property {Elements} window  on its elements; empty once the memory has grown
 * @property {number[] | undefined} dims  the shape that `window` was made for
 * @property {Binding | undefined} partner  the other end of a `state` pair
 * @property {boolean} isLent  an input whose elements the caller has written through a view
 * @typedef {Layout & Memo} Binding
 */

/** Stands for an input that a view has been written to.
 * @type {any} */
const IN_PLACE = {};

/** @type {(layout: Layout) => Binding} */
function bind(layout) {
  const { name, packedBits } = layout.element;
  const plain = !layout.kinds.length && !packedBits && name !== 'string';
  if (IS_LEAN && !plain) throw moteError('MISSING_KERNEL', `this trimmed runtime cannot pass "${layout.port.name}"`);
  return { ...layout, plain, window: undefined, dims: undefined, partner: undefined, isLent: false };
}

/** @type {(known: number[] | undefined, given: any) => boolean} */
function sameDims(known, given) {
  if (!known || known.length !== given?.length) return false;
  for (let axis = 0; axis < known.length; axis++) if (known[axis] !== given[axis]) return false;
  return true;
}

export class Session {
  #instance;
  #inputs;
  #outputs;
  #returned;
  #blankResult;
  #hasLentViews = false;
  #hasStoredPairs = false;
  /** The inputs of the run in hand, for as long as it may be tried again.
   * @type {Inputs | undefined} */
  #given;

  /**
   * @param {Instance} instance
   * @param {LoadOptions['state']} state
   */
  constructor(instance, state) {
    this.#instance = instance;
    const inputs = (this.#inputs = instance.layouts('input').map(bind));
    const outputs = (this.#outputs = instance.layouts('output').map(bind));
    if (HAS_STATE) this.#hasStoredPairs = pairPorts(instance, inputs, outputs, state);
    else if (Object.keys(state ?? {}).length) throw lackOfState();
    this.#returned = outputs.filter(({ partner }) => !partner);
    this.#blankResult = Object.fromEntries(this.#returned.map(({ port }) => [port.name, null]));
    if (HAS_STATE) this.stateInputs = inputs.filter(({ partner }) => partner);
  }

  describe() {
    const portsOf = (/** @type {Binding[]} */ bindings) =>
      bindings.map(({ port }) => ({ ...port, dims: port.dims && [...port.dims] }));
    return { inputs: portsOf(this.#inputs), outputs: portsOf(this.#outputs), metadata: this.#instance.metadata() };
  }

  reset() {
    if (!HAS_STATE) return;
    this.#instance.exports.mote_reset?.(this.#instance.model);
    this.#forgetStatePlaces();
  }

  /** A state input's place is the caller's for one run only. */
  #forgetStatePlaces() {
    if (!HAS_STATE) return;
    for (const input of this.stateInputs ?? []) {
      input.dims = undefined;
      input.isLent = false;
    }
  }

  /** Gives up the run in hand. */
  cancel() {
    this.#given = undefined;
    this.#instance.cancel();
    this.#forgetStatePlaces();
  }

  /** Earlier runs leave memory in pieces, and in sizes that suited them. If that is why `error` was thrown, makes the
   * arena as it was at load, but for the state and what views hold. Otherwise throws it.
   * @param {unknown} error */
  #makeRoom(error) {
    if (!this.#instance.isFull) throw error;
    const lent = this.#inputs.flatMap((input) =>
      input.isLent && input.dims
        ? [/** @type {const} */ ([input, input.dims, this.#place(input, input.dims).slice()])]
        : [],
    );
    this.#instance.clear();
    for (const input of this.#inputs) input.dims = undefined;
    for (const [input, dims, data] of lent) this.#place(input, dims).set(data);
  }

  /** Starts the run in hand again if it has only lacked memory, but just once.
   * @param {unknown} error */
  #retry(error) {
    const given = this.#given;
    this.#given = undefined;
    try {
      if (!given) throw error;
      this.#makeRoom(error);
      this.#writeAll(given);
    } catch (last) {
      this.cancel();
      throw last;
    }
  }

  /** @type {(input: Binding, dims: readonly number[]) => Elements} */
  #place(input, dims) {
    if (!sameDims(input.dims, dims) || !input.window.length) {
      input.dims = undefined;
      input.window = this.#instance.setInput(input.index, 0, dims);
      input.dims = [...dims];
    }
    return input.window;
  }

  /** @type {(input: Binding, value: any) => void} */
  #write(input, value) {
    if (!IS_LEAN && !input.plain) {
      toParts(input, value).forEach(({ data, dims }, part) => {
        this.#instance.setInput(input.index, part, dims).set(data);
      });
      return;
    }
    let { window } = input;
    let data = value?.data;
    const isAsBefore =
      data instanceof input.element.Storage &&
      value.type === input.port.type &&
      sameDims(input.dims, value.dims) &&
      data.length === window.length &&
      data.length;
    if (!isAsBefore) {
      const tensor = checkTensor(input, value);
      data = tensor.data;
      window = this.#place(input, tensor.dims);
    }
    if (data !== window) window.set(data);
  }

  /** Copies any view of this model's memory, since writing inputs may move or overwrite it. One that is in its place
   * already becomes IN_PLACE.
   * @param {Inputs} given */
  #withoutViews(given) {
    const entries = Object.entries(given).map((/** @type {[string, any]} */ [name, value]) => {
      const data = value?.data ?? value;
      if (!ArrayBuffer.isView(data)) return [name, value];
      const input = find(this.#inputs, 'input', name);
      input.isLent = data === input.window && sameDims(input.dims, value.dims);
      if (input.isLent) return [name, IN_PLACE];
      // A shared memory's older buffers stay attached, so any shared array may be a view.
      const isView = data.buffer === this.#instance.buffer || classOf(data.buffer) !== 'ArrayBuffer';
      return [
        name,
        isView ? { type: value.type, data: /** @type {Elements} */ (data).slice(), dims: value.dims } : value,
      ];
    });
    return Object.fromEntries(entries);
  }

  /** @param {Inputs} given */
  #writeAll(given) {
    let unmatched = Object.keys(given).length;
    let missing;
    for (const input of this.#inputs) {
      const value = given[input.port.name];
      if (value !== undefined) unmatched--;
      if (value === IN_PLACE) continue;
      if (value !== undefined || input.kinds[0] === 'optional') this.#write(input, value);
      else if (!input.partner) missing ??= input;
    }
    if (unmatched) for (const name of Object.keys(given)) find(this.#inputs, 'input', name);
    if (missing) refuse(missing.port, 'is missing');
  }

  /** @param {Inputs} given */
  feed(given) {
    if (classOf(given) !== 'Object') {
      throw moteError('INVALID_INPUT', `run needs an object of inputs by name, not ${classOf(given)}`);
    }
    this.#instance.isFull = false;
    try {
      this.#writeAll((this.#given = this.#hasLentViews ? this.#withoutViews(given) : given));
    } catch (error) {
      this.#retry(error);
    }
  }

  /** Runs at most `steps` steps, or all when 0, and tells whether the run has finished.
   * @param {number} steps */
  advance(steps) {
    try {
      return this.#instance.advance(steps);
    } catch (error) {
      this.#retry(error);
      return false;
    }
  }

  /** Checks the `outputs` option before a run, and gives each chosen output with the array to fill, if any.
   * @type {(outputs: RunOptions['outputs']) => [Binding, Elements][] | undefined} */
  choose(outputs) {
    if (!outputs) return undefined;
    if (typeof outputs !== 'object') refuseOption('outputs must be an array or an object');
    const entries = Array.isArray(outputs) ? outputs.map((name) => [name]) : Object.entries(outputs);
    return entries.map(([name, target]) => {
      const output = find(this.#outputs, 'output', name, 'INVALID_OPTION');
      const data = target?.data ?? target;
      const { Storage } = output.element;
      if (data && (output.kinds.length || classOf(data) !== Storage.name || Storage === Array)) {
        refuseOption(`output "${name}" (${output.port.type}) cannot go in ${classOf(data)}`);
      }
      return [output, data];
    });
  }

  /** @type {(output: Binding, asView?: boolean) => any} */
  read(output, asView) {
    const instance = this.#instance;
    let part = 0;
    if (!IS_LEAN && !output.plain) return fromParts(output, () => instance.getOutput(output.index, part++));
    const { data, dims } = instance.getOutput(output.index, 0, output.window);
    output.window = data;
    return { type: output.port.type, data: asView ? data : data.slice(), dims };
  }

  /** @type {(chosen: [Binding, Elements][], asViews?: boolean) => Record<string, any>} */
  #readChosen(chosen, asViews) {
    // Reading a cache may grow the memory, or overwrite the last one read.
    if (HAS_STATE && chosen.some(([{ partner }]) => partner && this.#hasStoredPairs)) asViews = false;
    const entries = chosen.map(([output, target]) => {
      const { name } = output.port;
      const value = this.read(output, asViews || Boolean(target));
      if (!target) return [name, value];
      if (target.length !== value.data.length) {
        refuseOption(`output "${name}" has ${value.data.length} values, not ${target.length}`);
      }
      target.set(value.data);
      return [name, { ...value, data: target }];
    });
    return Object.fromEntries(entries);
  }

  /** The outputs of the run that has just finished. If they cannot be given, the state does not advance.
   * @type {(chosen: [Binding, Elements][] | undefined, asViews?: boolean) => Record<string, any>} */
  collect(chosen, asViews) {
    if (asViews) this.#hasLentViews = true;
    this.#given = undefined;
    this.#forgetStatePlaces();
    try {
      if (chosen) return this.#readChosen(chosen, asViews);
      /** @type {Record<string, any>} */
      const result = { ...this.#blankResult };
      for (const output of this.#returned) result[output.port.name] = this.read(output, asViews);
      return result;
    } catch (error) {
      if (HAS_STATE) undoRun(this.#instance);
      throw error;
    }
  }

  /** The place of an input, with this shape or else the model's own.
   * @type {(name: string, dims?: readonly number[]) => Tensor} */
  view(name, dims) {
    const input = find(this.#inputs, 'input', name);
    if (!IS_LEAN && !input.plain) refuse(input.port, 'is not a plain tensor, so it has no view');
    const shape = /** @type {number[]} */ (dims ?? input.port.dims);
    checkDims(input.port, shape);
    this.#hasLentViews = input.isLent = true;
    this.#instance.isFull = false;
    try {
      this.#place(input, shape);
    } catch (error) {
      this.#makeRoom(error);
    }
    return { type: input.port.type, data: this.#place(input, shape), dims: [...shape] };
  }
}
