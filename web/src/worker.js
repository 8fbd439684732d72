// mote-onnx/worker. This side fetches and compiles, so that model-thread.js has no file to find.
/** @import { Inputs, LoadOptions, Source } from '../types/index.js' */
/** @import * as Api from '../types/worker.js' */
import threadText from 'text:model-thread';
import { asMoteFile } from './any-model.js';
import { urgeCollection } from './collect.js';
import { converterModule } from './converter-module.js';
import { asMoteError, classOf, messageOf, moteError } from './errors.js';
import { runtimeFor } from './flavours.js';
import { Link } from './link.js';
import { checkClasses, checkKeys, checkOptions, refuseOption } from './options.js';
import { withStream } from './source.js';
import { spawn } from './spawn.js';

const PIECE_BYTES = 2 ** 20;
/** Enough to start a collection. */
const COLLECTED_BYTES = 2 ** 27;
const RUN_OPTIONS = ['outputs', 'signal'];

/** Ends the worker of a model that is dropped without `dispose`, after the calls that it still has to answer. */
const abandoned = new FinalizationRegistry((/** @type {Link} */ link) => {
  const close = () => link.close();
  link.call({ reset: true }).then(close, close);
});

/** A copy of a typed array's own bytes. Sending the array would copy its whole buffer, and a Buffer's `slice` nothing.
 * @param {ArrayBufferView} view */
const ownCopy = (view) => Uint8Array.prototype.slice.call(view);

/** Copies inputs for the journey, and lists their buffers in `transfer`. A tensor may be an instance of a class, whose
 * getters would not survive it.
 * @type {(inputs: Inputs, transfer: unknown[]) => unknown} */
function packed(inputs, transfer) {
  /** @type {(value: any) => unknown} */
  const pack = (value) => {
    if (Array.isArray(value)) return value.map(pack);
    if (value?.data) return { type: value.type, data: pack(value.data), dims: pack(value.dims) };
    if (classOf(value) === 'Map') return new Map(value);
    if (!ArrayBuffer.isView(value) || classOf(value) === 'DataView') return value;
    const copy = ownCopy(value);
    transfer.push(copy.buffer);
    return copy;
  };
  if (classOf(inputs) !== 'Object') return inputs;
  try {
    return Object.fromEntries(Object.entries(inputs).map(([name, value]) => [name, pack(value)]));
  } catch (error) {
    throw asMoteError(error, 'INVALID_INPUT');
  }
}

/** @type {(link: Link, action: string, inputs: Inputs, options?: Api.WorkerRunOptions) => Promise<any>} */
async function send(link, action, inputs, options = {}) {
  checkClasses(options, { signal: 'AbortSignal' });
  checkKeys(options, RUN_OPTIONS);
  const { outputs, signal } = options;
  signal?.throwIfAborted();
  if (outputs && !Array.isArray(outputs)) refuseOption('outputs must be a list of names');
  /** @type {unknown[]} */
  const transfer = [];
  return link.call({ action, inputs: packed(inputs, transfer), outputs: outputs && [...outputs] }, transfer, signal);
}

/** @type {(link: Link, facts: any) => Api.WorkerModel} */
function modelOf(link, facts) {
  // The worker's listener keeps `link` alive for good, so the methods go through something that can be collected.
  const handle = { link };
  abandoned.register(handle, link);
  return {
    ...facts,
    run: (inputs = {}, options) => send(handle.link, 'run', inputs, options),
    trace: (inputs = {}) => send(handle.link, 'trace', inputs),
    profile: (inputs = {}) => send(handle.link, 'profile', inputs),
    reset: () => handle.link.call({ reset: true }),
    dispose() {
      handle.link.close();
      // This side has passed the shared memory on to the helpers, so it has a hold on it too.
      if (facts.threads > 1) urgeCollection(COLLECTED_BYTES);
    },
  };
}

/** Sends the model's file a piece at a time, so that only the worker ever holds it whole.
 * @type {(link: Link, source: Source, options: LoadOptions, runtime: ReturnType<typeof runtimeFor>) => Promise<void>} */
const sendFile = (link, source, options, runtime) =>
  withStream(source, options, async (stream) => {
    const { total, next } = await asMoteFile(stream, options, async (given, files) => {
      const onnx = ownCopy(given);
      return link.call({ convert: { converter: await converterModule(), onnx, files, state: options.state } }, [
        onnx.buffer,
      ]);
    });
    await link.call({ runtime: await runtime, total });
    // One buffer goes to and fro, since the worker would be slow to collect many.
    let shuttle = new Uint8Array(PIECE_BYTES);
    for (let bytes; (bytes = await next());) {
      for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
        const piece = bytes.subarray(at, at + PIECE_BYTES);
        shuttle.set(piece);
        shuttle = await link.call({ shuttle, length: piece.length }, [shuttle.buffer]);
      }
    }
  });

/** @type {typeof Api.load} */
export async function load(source, options = {}) {
  checkOptions(options);
  const { signal, threads, deterministic, maxMemory, maxLoopIterations, seed, state } = options;
  const runtime = runtimeFor(options);
  const fromFile = () => new Worker(new URL('./model-thread.js', import.meta.url), { type: 'module' });
  const thread = await spawn(fromFile, threadText).catch((error) => {
    throw moteError('NO_RUNTIME', `cannot start a worker: ${messageOf(error)}`, error);
  });
  const link = new Link(thread, options.onProgress);
  const abort = () => link.close(signal?.reason);
  signal?.addEventListener('abort', abort);
  let seats;
  try {
    await sendFile(link, source, options, runtime);
    const loaded = await link.call({ load: { threads, deterministic, maxMemory, maxLoopIterations, seed, state } });
    seats = loaded.seats;
    const helpers = seats.length && (await (await import('./threads.js')).startHelpers(seats));
    signal?.throwIfAborted();
    return modelOf(link, { ...loaded.facts, threads: seats.length ? helpers + 1 : loaded.facts.threads });
  } catch (error) {
    link.close();
    // A conversion cannot be asked to stop.
    if (!seats) thread.stop();
    throw error;
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}
