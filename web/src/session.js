// A run by names and values, in three phases so that a worker can pause between steps: feed, advance, collect.
/** @import { Inputs, LoadOptions, RunOptions, Tensor } from '../types/index.js' */
/** @import { Elements } from './elements.js' */
/** @import { Instance, Layout } from './instance.js' */
import { classOf, moteError } from './errors.js';
import { blankTensor, checkDims, checkTensor, fromParts, refuse, toParts } from './values.js';

/**
 * A port and what is remembered of it between runs.
 * @typedef {object} Memo
 * @property {boolean} plain  one tensor, whose elements JavaScript and the runtime hold alike
 * @property {Elements} window  on its elements; empty once the memory has grown
 * @property {number[] | undefined} dims  the shape that `window` was made for
 * @property {Binding | undefined} partner  the other end of a `state` pair
 * @typedef {Layout & Memo} Binding
 */

/** @type {(layout: Layout) => Binding} */
function bind(layout) {
  const { name, packedBits } = layout.element;
  const plain = !layout.kinds.length && !packedBits && name !== 'string';
  if (IS_LEAN && !plain) throw moteError('MISSING_KERNEL', `this trimmed runtime cannot pass "${layout.port.name}"`);
  return { ...layout, plain, window: undefined, dims: undefined, partner: undefined };
}

/** @type {(known: number[] | undefined, given: any) => boolean} */
function sameDims(known, given) {
  if (!known || known.length !== given?.length) return false;
  for (let axis = 0; axis < known.length; axis++) if (known[axis] !== given[axis]) return false;
  return true;
}

/** @type {(bindings: Binding[], side: string, name: string, code?: 'INVALID_OPTION') => Binding} */
function find(bindings, side, name, code) {
  const found = bindings.find(({ port }) => port.name === name);
  if (found) return found;
  const names = bindings.map(({ port }) => `"${port.name}"`).join(', ');
  throw moteError(code ?? 'INVALID_INPUT', `the model has no ${side} "${name}"; it has ${names || 'none'}`);
}

export class Session {
  #instance;
  #inputs;
  #outputs;
  #returned;
  #blankResult;
  /** Whether the state inputs hold anything, and whether the last run's outputs are yet to be copied to them. */
  #hasState = false;
  #stateIsDue = false;
  #hasLentViews = false;

  /**
   * @param {Instance} instance
   * @param {LoadOptions['state']} state
   */
  constructor(instance, state) {
    this.#instance = instance;
    this.#inputs = instance.layouts('input').map(bind);
    this.#outputs = instance.layouts('output').map(bind);
    for (const [from, to] of Object.entries(state ?? {})) {
      const output = find(this.#outputs, 'output', from, 'INVALID_OPTION');
      const input = find(this.#inputs, 'input', to, 'INVALID_OPTION');
      if (input.partner || output.element !== input.element || output.kinds.length || input.kinds.length) {
        throw moteError(
          'INVALID_OPTION',
          `state must pair two tensors of one type, once, unlike "${from}" and "${to}"`,
        );
      }
      output.partner = input;
      input.partner = output;
    }
    this.#returned = this.#outputs.filter(({ partner }) => !partner);
    this.#blankResult = Object.fromEntries(this.#returned.map(({ port }) => [port.name, null]));
  }

  describe() {
    const portsOf = (/** @type {Binding[]} */ bindings) =>
      bindings.map(({ port }) => ({ ...port, dims: port.dims && [...port.dims] }));
    return { inputs: portsOf(this.#inputs), outputs: portsOf(this.#outputs), metadata: this.#instance.metadata() };
  }

  reset() {
    this.#hasState = this.#stateIsDue = false;
  }

  /** Put off until an input is about to change, so that views of the outputs last as long as they can. */
  #carryState() {
    if (!this.#stateIsDue) return;
    this.reset();
    for (const input of this.#inputs) {
      if (!input.partner) continue;
      input.dims = undefined;
      this.#instance.feedBack(input.partner.index, input.index);
    }
    this.#hasState = true;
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
      value.type !== 'bool' &&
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

  /** Zeros for a state input. An open dimension is as large as its namesake in the given inputs. Without one it is 1,
   * or 0 where the output calls it something else, as that of a growing cache does.
   * @type {(input: Binding, given: any) => unknown} */
  #firstState(input, given) {
    const sizeOf = (/** @type {number | string | null} */ label, /** @type {number} */ axis) => {
      if (typeof label === 'number') return label;
      for (const other of this.#inputs) {
        const size = label && !other.partner && other.dims?.[other.port.dims?.indexOf(label) ?? -1];
        if (typeof size === 'number' && given[other.port.name]) return size;
      }
      return label && label !== input.partner?.port.dims?.[axis] ? 0 : 1;
    };
    return blankTensor(input, input.port.dims?.map(sizeOf) ?? []);
  }

  /** Copies any view of this model's memory that is not already in its place: writing inputs may move or overwrite it.
   * @param {Inputs} given */
  #withoutViews(given) {
    const entries = Object.entries(given).map((/** @type {[string, any]} */ [name, value]) => {
      const data = value?.data ?? value;
      if (!ArrayBuffer.isView(data)) return [name, value];
      const input = find(this.#inputs, 'input', name);
      if (data === input.window && sameDims(input.dims, value.dims)) return [name, value];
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
  feed(given) {
    if (classOf(given) !== 'Object') {
      throw moteError('INVALID_INPUT', `run needs an object of inputs by name, not ${classOf(given)}`);
    }
    if (this.#hasLentViews) given = this.#withoutViews(given);
    this.#carryState();
    let unmatched = Object.keys(given).length;
    let missing;
    for (const input of this.#inputs) {
      const value = given[input.port.name];
      if (value !== undefined) unmatched--;
      if (value !== undefined || input.kinds[0] === 'optional') this.#write(input, value);
      else if (!input.partner) missing ??= input;
    }
    if (unmatched) for (const name of Object.keys(given)) find(this.#inputs, 'input', name);
    if (missing) refuse(missing.port, 'is missing');
    if (this.#hasState) return;
    for (const input of this.#inputs) {
      if (input.partner && given[input.port.name] === undefined) this.#write(input, this.#firstState(input, given));
    }
    this.#hasState = true;
  }

  /** Checks the `outputs` option before a run, and gives each chosen output with the array to fill, if any.
   * @type {(outputs: RunOptions['outputs']) => [Binding, Elements][] | undefined} */
  choose(outputs) {
    if (!outputs) return undefined;
    if (typeof outputs !== 'object') throw moteError('INVALID_OPTION', 'outputs must be an array or an object');
    const entries = Array.isArray(outputs) ? outputs.map((name) => [name]) : Object.entries(outputs);
    return entries.map(([name, target]) => {
      const output = find(this.#outputs, 'output', name, 'INVALID_OPTION');
      const data = target?.data ?? target;
      const { Storage } = output.element;
      if (data && (output.kinds.length || classOf(data) !== Storage.name || Storage === Array)) {
        throw moteError('INVALID_OPTION', `output "${name}" (${output.port.type}) cannot go in ${classOf(data)}`);
      }
      return [output, data];
    });
  }

  /** @type {(output: Binding, asView: boolean | undefined) => any} */
  #read(output, asView) {
    const instance = this.#instance;
    let part = 0;
    if (!IS_LEAN && !output.plain) return fromParts(output, () => instance.getOutput(output.index, part++));
    const { data, dims } = instance.getOutput(output.index, 0, output.window);
    output.window = data;
    return { type: output.port.type, data: asView ? data : data.slice(), dims };
  }

  /** The outputs of the run that has just finished.
   * @type {(chosen: [Binding, Elements][] | undefined, asViews?: boolean) => Record<string, any>} */
  collect(chosen, asViews) {
    if (asViews) this.#hasLentViews = true;
    /** @type {Record<string, any>} */
    let result;
    if (chosen) {
      const entries = chosen.map(([output, target]) => {
        const { name } = output.port;
        const value = this.#read(output, asViews || Boolean(target));
        if (!target) return [name, value];
        if (target.length !== value.data.length) {
          throw moteError('INVALID_OPTION', `output "${name}" has ${value.data.length} values, not ${target.length}`);
        }
        target.set(value.data);
        return [name, { ...value, data: target }];
      });
      result = Object.fromEntries(entries);
    } else {
      result = { ...this.#blankResult };
      for (const output of this.#returned) result[output.port.name] = this.#read(output, asViews);
    }
    this.#stateIsDue = this.#returned.length < this.#outputs.length;
    return result;
  }

  /** The place of an input, with this shape or else the model's own.
   * @type {(name: string, dims?: readonly number[]) => Tensor} */
  view(name, dims) {
    const input = find(this.#inputs, 'input', name);
    if (!IS_LEAN && !input.plain) refuse(input.port, 'is not a plain tensor, so it has no view');
    const shape = /** @type {number[]} */ (dims ?? input.port.dims);
    checkDims(input.port, shape);
    this.#carryState();
    this.#hasLentViews = true;
    return { type: input.port.type, data: this.#place(input, shape), dims: [...shape] };
  }
}
