// A model's life: starting it, and refusing it once it has crashed or been disposed of.
/** @import { Inputs, LoadOptions, Model, MoteError, RunOptions } from '../types/index.js' */
/** @import { Instance } from './instance.js' */
import { urgeCollection } from './collect.js';
import { asMoteError, messageOf, moteError } from './errors.js';
import { checkKeys } from './options.js';
import { Session } from './session.js';

/**
 * @typedef {{ module: WebAssembly.Module, memory: WebAssembly.Memory, thread: number, stackTop: number }} Seat
 * Starts a helper thread for each seat, and tells how many came.
 * @typedef {(seats: Seat[]) => Promise<number>} StartHelpers
 */

const MAX_THREADS = 32;
const STACK_BYTES = 262_144;
const RUN_OPTIONS = ['outputs', 'views'];

/** What each of `count` helper threads needs to join in; none if this runtime has no threads.
 * @type {(instance: Instance, count: number) => Seat[]} */
const helperSeats = (instance, count) =>
  Array.from({ length: 'mote_pool_work' in instance.exports ? count : 0 }, (_, index) => ({
    module: /** @type {WebAssembly.Module} */ (instance.module),
    memory: instance.memory,
    thread: index + 1,
    stackTop: instance.take(STACK_BYTES) + STACK_BYTES,
  }));

/** @param {Instance} instance */
const stopHelpers = ({ exports }) => exports.mote_pool_stop?.();

/** @param {unknown} cause */
const crash = (cause) =>
  moteError('CRASHED', `the runtime crashed, so load the model again: ${messageOf(cause)}`, cause);

/** Helper threads hold a model's memory, so they must end when it is dropped without `dispose`.
 * @type {FinalizationRegistry<Instance> | undefined} */
let abandoned;

/** Gives the size of the memory that they shared.
 * @type {(guard: Guard, instance: Instance | undefined) => number} */
function stopThreads(guard, instance) {
  if (!instance?.exports.mote_pool_stop) return 0;
  abandoned?.unregister(guard);
  stopHelpers(instance);
  return instance.buffer.byteLength;
}

/** Holds the instance for as long as it may be used. */
export class Guard {
  /** @type {{ instance: Instance, session: Session } | undefined} */
  #live;
  /** @type {MoteError | undefined} */
  #crash;

  /**
   * @param {Instance} instance
   * @param {Session} session
   * @param {number} threads
   */
  constructor(instance, session, threads) {
    this.#live = { instance, session };
    this.facts = { ...session.describe(), threads, native: !IS_LEAN && typeof instance.module === 'string' };
    if (!IS_LEAN && threads > 1) {
      abandoned ??= new FinalizationRegistry(stopHelpers);
      abandoned.register(this, instance, this);
    }
  }

  /**
   * @template A, B, Result
   * @param {(session: Session, instance: Instance, a: A, b: B) => Result} action
   * @param {A} [a]
   * @param {B} [b]
   */
  use(action, a, b) {
    const live = this.#live;
    if (!live) throw this.#crash ?? moteError('DISPOSED', 'the model has been disposed of');
    try {
      return action(live.session, live.instance, /** @type {A} */ (a), /** @type {B} */ (b));
    } catch (error) {
      if (!(error instanceof WebAssembly.RuntimeError)) throw asMoteError(error, 'INVALID_INPUT');
      this.dispose();
      throw (this.#crash = crash(error));
    }
  }

  dispose() {
    const sharedBytes = IS_LEAN ? 0 : stopThreads(this, this.#live?.instance);
    this.#live = undefined;
    if (!IS_LEAN && sharedBytes) urgeCollection(sharedBytes);
  }
}

/**
 * @param {Instance} instance that holds a .mote file
 * @param {LoadOptions} options
 * @param {StartHelpers} startHelpers
 */
export async function open(instance, options, startHelpers) {
  try {
    const seats = IS_LEAN ? [] : helperSeats(instance, Math.min(options.threads ?? 1, MAX_THREADS) - 1);
    const ownThreads = (!IS_LEAN && instance.exports.start_threads?.(Math.min(options.threads ?? 1, MAX_THREADS))) || 1;
    instance.load(options, seats.length + 1);
    const session = new Session(instance, options.state);
    const helpers = !IS_LEAN && seats.length ? await startHelpers(seats) : 0;
    options.signal?.throwIfAborted();
    return new Guard(instance, session, helpers + ownThreads);
  } catch (error) {
    if (!IS_LEAN) stopHelpers(instance);
    throw error instanceof WebAssembly.RuntimeError ? crash(error) : error;
  }
}

/** @type {(session: Session, instance: Instance, inputs: Inputs, options: RunOptions | undefined) => any} */
function runWhole(session, _, inputs, options) {
  if (!IS_LEAN && options) checkKeys(options, RUN_OPTIONS);
  const chosen = session.choose(options?.outputs);
  session.feed(inputs);
  while (!session.advance(0));
  return session.collect(chosen, options?.views);
}

/** @type {(guard: Guard) => Omit<Model, 'trace' | 'profile'>} */
export const modelOf = (guard) => ({
  ...guard.facts,
  run: (inputs = {}, options) => guard.use(runWhole, inputs, options),
  view(name, dims) {
    const current = () => guard.use((session) => session.view(name, dims));
    const { type, dims: shape } = current();
    dims = shape;
    return {
      type,
      dims: shape,
      // The memory may have grown since the last time.
      get data() {
        return current().data;
      },
    };
  },
  reset: () => guard.use((session) => session.reset()),
  dispose: () => guard.dispose(),
});

/** @type {StartHelpers} */
export const startOwnHelpers = async (seats) => (await import('./threads.js')).startHelpers(seats);
