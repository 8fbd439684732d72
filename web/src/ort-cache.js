// Key-value caches behind the onnxruntime-web interface. They are the model's state, and the tensors that stand for them
// are read only on demand. One that comes back unread is already where the next run needs it.
/** @import { Tensor as Value } from '../types/index.js' */
/** @import { StateAccess } from './state-access.js' */
import { countOf } from './elements.js';
import { moteError } from './errors.js';
import { deferredTensor, isUnread } from './ort-tensor.js';

/**
 * The tensors for the values that a state input has had since it was last replaced, each a prefix of the next. `last`
 * is a copy of the longest, once the model has lost it.
 * @typedef {{ tensors: WeakRef<object>[], last?: Value }} History
 * @typedef {{ input: string, output: string, history?: History }} Pair
 */

/** The leading part of a tensor that differs from `dims` along one axis at most.
 * @type {(whole: Value, dims: number[]) => unknown} */
function prefixOf({ data, dims: longer }, dims) {
  const axis = Math.max(
    0,
    dims.findIndex((size, at) => size !== longer[at]),
  );
  const [stride, length] = [countOf(longer.slice(axis)), countOf(dims.slice(axis))];
  const part = /** @type {any} */ (data.slice(0, countOf(dims)));
  for (let row = 1; row * length < part.length; row++) {
    part.set(/** @type {any} */ (data).subarray(row * stride, row * stride + length), row * length);
  }
  return part;
}

export class Caches {
  #state;
  /** @type {Pair[]} */
  #pairs;

  /** @param {StateAccess} state */
  constructor(state) {
    this.#state = state;
    this.#pairs = state.pairs();
  }

  /** Copies a state out before it is lost, if a tensor may still ask for it.
   * @param {Pair} pair */
  #endHistory(pair) {
    const { history, input } = pair;
    if (history?.tensors.some((tensor) => isUnread(tensor.deref()))) history.last = this.#state.read(input);
    pair.history = undefined;
  }

  /** @type {(pair: Pair) => unknown} */
  #outputOf(pair) {
    const { change, type, dims } = this.#state.afterRun(pair.input);
    if (change === 'replaced') this.#endHistory(pair);
    if (change === 'untouched') return this.#state.readOutput(pair.input);
    const history = (pair.history ??= { tensors: [] });
    const tensor = deferredTensor(type, dims, () => prefixOf(history.last ?? this.#state.read(pair.input), dims));
    history.tensors.push(new WeakRef(tensor));
    return tensor;
  }

  /**
   * @param {Record<string, any>} feeds
   * @param {string[]} wanted the outputs to give
   * @param {(inputs: any, options: { outputs: string[] }) => Record<string, any>} run
   */
  run(feeds, wanted, run) {
    const pairs = this.#pairs;
    if (!pairs.length) return run(feeds, { outputs: wanted });
    const inputs = { ...feeds };
    for (const pair of pairs) {
      const given = inputs[pair.input];
      if (!given) throw moteError('INVALID_INPUT', `input "${pair.input}" is missing`);
      if (isUnread(given) && given === pair.history?.tensors.at(-1)?.deref()) delete inputs[pair.input];
      else this.#endHistory(pair);
    }
    const paired = new Set(pairs.map(({ output }) => output));
    const result = run(inputs, { outputs: wanted.filter((name) => !paired.has(name)) });
    this.#state.conclude(() => {
      for (const pair of pairs) result[pair.output] = this.#outputOf(pair);
    });
    return Object.fromEntries(wanted.map((name) => [name, result[name]]));
  }

  release() {
    for (const pair of this.#pairs.splice(0)) this.#endHistory(pair);
  }
}
