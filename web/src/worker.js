// mote-onnx/worker. This side fetches and compiles, so that model-thread.js has no file to find.
/** @import { Inputs, LoadOptions, Source } from '../types/index.js' */
/** @import * as Api from '../types/worker.js' */
/** @import { Thread } from './spawn.js' */
import threadText from 'text:model-thread';
import { classOf, messageOf, moteError } from './errors.js';
import { runtimeFor } from './flavours.js';
import { converterModule } from './converter-module.js';
import { checkOptions } from './options.js';
import { isMoteFile, joined, readChunks, readFiles } from './source.js';
import { spawn } from './spawn.js';

/** Calls to a model thread, as promises. */
class Link {
  #thread;
  /** @type {Map<number, { resolve: (value: any) => void, reject: (error: unknown) => void }>} */
  #waiting = new Map();
  #lastId = 0;
  /** @type {unknown} */
  #closedBy;

  /**
   * @param {Thread} thread
   * @param {LoadOptions['onProgress']} onProgress
   */
  constructor(thread, onProgress) {
    this.#thread = thread;
    thread.listen(
      ({ id, value, error, progress }) => {
        if (progress) return onProgress?.(progress);
        const call = this.#waiting.get(id);
        this.#waiting.delete(id);
        thread.hold(this.#waiting.size > 0);
        return error ? call?.reject(moteError(error.code, error.message, error.cause)) : call?.resolve(value);
      },
      (error) => this.close(moteError('CRASHED', `the worker failed: ${messageOf(error)}`, error)),
    );
  }

  /** @type {(request: object, transfer?: unknown[]) => { reply: Promise<any>, cancel: () => void }} */
  call(request, transfer) {
    if (this.#closedBy) throw this.#closedBy;
    const id = ++this.#lastId;
    try {
      this.#thread.post({ ...request, id }, transfer);
    } catch (error) {
      throw moteError('INVALID_INPUT', `cannot send the values to the worker: ${messageOf(error)}`, error);
    }
    this.#thread.hold(true);
    const reply = new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
    return { reply, cancel: () => this.#thread.post({ cancel: id }) };
  }

  /** The thread ends itself, once it has stopped its helpers.
   * @param {unknown} reason */
  close(reason = moteError('DISPOSED', 'the model has been disposed of')) {
    this.#closedBy ??= reason;
    for (const { reject } of this.#waiting.values()) reject(reason);
    this.#waiting.clear();
    this.#thread.post({ close: true });
    this.#thread.hold(false);
  }
}

/** Ends the worker of a model that is dropped without `dispose`, after the calls that it still has to answer. */
const abandoned = new FinalizationRegistry((/** @type {Link} */ link) => {
  const close = () => link.close();
  (async () => link.call({ reset: true }).reply)().then(close, close);
});

/** @type {(source: Source, options: LoadOptions) => Promise<{ file: Uint8Array, [field: string]: unknown }>} */
async function gather(source, options) {
  const [runtime, chunks] = await Promise.all([runtimeFor(options), readChunks(source, options)]);
  const [converter, files] = isMoteFile(chunks)
    ? []
    : await Promise.all([converterModule(), readFiles(options.externalData, options.signal)]);
  const { threads, deterministic, maxMemory, maxLoopIterations, seed, state } = options;
  const file = chunks.length === 1 ? new Uint8Array(chunks[0]) : joined(chunks);
  return {
    runtime,
    converter,
    files,
    file,
    options: { threads, deterministic, maxMemory, maxLoopIterations, seed, state },
  };
}

/** A tensor may be an instance of a class, whose getters would not survive the journey.
 * @param {Inputs} inputs */
function plain(inputs) {
  if (classOf(inputs) !== 'Object') return inputs;
  const copy = (/** @type {any} */ value) =>
    value?.data ? { type: value.type, data: value.data, dims: value.dims } : value;
  return Object.fromEntries(Object.entries(inputs).map(([name, value]) => [name, copy(value)]));
}

/** @type {(link: Link, inputs: Inputs, options: Api.WorkerRunOptions) => Promise<any>} */
async function run(link, inputs, { outputs, signal }) {
  signal?.throwIfAborted();
  if (outputs && !Array.isArray(outputs)) throw moteError('INVALID_OPTION', 'outputs must be a list of names');
  const { reply, cancel } = link.call({ run: { inputs: plain(inputs), outputs } });
  signal?.addEventListener('abort', cancel);
  try {
    // The worker decides, so that a run is never reported as cancelled after it has changed the model's state.
    const result = await reply;
    if (!result) signal?.throwIfAborted();
    return result;
  } finally {
    signal?.removeEventListener('abort', cancel);
  }
}

/** @type {(link: Link, facts: any) => Api.WorkerModel} */
function modelOf(link, facts) {
  // The worker's listener keeps `link` alive for good, so the methods go through something that can be collected.
  const handle = { link };
  abandoned.register(handle, link);
  return {
    ...facts,
    run: (inputs = {}, options = {}) => run(handle.link, inputs, options),
    trace: async (inputs = {}) => handle.link.call({ trace: plain(inputs) }).reply,
    profile: async (inputs = {}) => handle.link.call({ profile: plain(inputs) }).reply,
    reset: async () => handle.link.call({ reset: true }).reply,
    dispose: () => handle.link.close(),
  };
}

/** @type {typeof Api.load} */
export async function load(source, options = {}) {
  checkOptions(options);
  const { signal } = options;
  const request = await gather(source, options);
  const fromFile = () => new Worker(new URL('./model-thread.js', import.meta.url), { type: 'module' });
  const thread = await spawn(fromFile, threadText).catch((error) => {
    throw moteError('NO_RUNTIME', `cannot start a worker: ${messageOf(error)}`, error);
  });
  const link = new Link(thread, options.onProgress);
  const abort = () => link.close(signal?.reason);
  signal?.addEventListener('abort', abort);
  let seats;
  try {
    signal?.throwIfAborted();
    const loaded = await link.call({ load: request }, [request.file.buffer]).reply;
    seats = loaded.seats;
    const helpers = seats.length && (await (await import('./threads.js')).startHelpers(seats));
    signal?.throwIfAborted();
    return modelOf(link, { ...loaded.facts, threads: helpers + 1 });
  } catch (error) {
    link.close();
    // A conversion cannot be asked to stop.
    if (!seats) thread.stop();
    throw error;
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}
