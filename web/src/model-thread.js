// The whole program of the worker behind mote-onnx/worker. It answers calls one at a time, in order.
/** @import { Guard, Seat } from './model.js' */
import { leftoverBytes, urgeCollection } from './collect.js';
import { runConverter } from './converter.js';
import { profile, trace } from './diagnose.js';
import { asMoteError } from './errors.js';
import { Instance } from './instance.js';
import { open } from './model.js';
import { onMessage, post, quit } from './worker-scope.js';

/** How long a run goes on before it looks for a cancellation. */
const SLICE_MS = 10;

/** The model while its file arrives, and then once it is loaded.
 * @type {Instance | undefined} */
let arriving;
/** @type {Guard} */
let guard;
let leftover = 0;
let queue = Promise.resolve();
/** The calls not yet answered, and whether each is still wanted.
 * @type {Map<number, boolean>} */
const wanted = new Map();

/** A timer would do, but browsers stretch it to 4 ms. */
function hearMessages() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(0);
  }).then(() => port1.close());
}

/** @param {import('../types/index.js').LoadOptions} options */
async function load(options) {
  /** @type {Seat[]} */
  const seats = [];
  // The other side starts the helpers, since it knows where their program is.
  guard = await open(/** @type {Instance} */ (arriving), options, async (offered) => seats.push(...offered));
  arriving = undefined;
  urgeCollection(leftover);
  return { facts: guard.facts, seats };
}

/** Gives null when cancelled.
 * @type {(id: number, request: any) => Promise<unknown>} */
async function run(id, { inputs, outputs }) {
  if (!wanted.get(id)) return null;
  const chosen = guard.use((session) => session.choose(outputs));
  guard.use((session) => session.feed(inputs));
  for (let sliceEnd = performance.now() + SLICE_MS; !guard.use((session) => session.advance(1));) {
    if (performance.now() < sliceEnd) continue;
    await hearMessages();
    if (!wanted.get(id)) {
      guard.use((session) => session.cancel());
      return null;
    }
    sliceEnd = performance.now() + SLICE_MS;
  }
  return guard.use((session) => session.collect(chosen));
}

/** @param {any} call */
async function answer(call) {
  const { id } = call;
  try {
    if (call.convert) {
      const { converter, onnx, files, state } = call.convert;
      leftover = leftoverBytes(onnx, files);
      const file = await runConverter(converter, onnx, files, { state, onProgress: (progress) => post({ progress }) });
      return post({ id, value: file }, [file.buffer]);
    }
    if (call.runtime) {
      arriving = await Instance.create(call.runtime, call.total);
      return post({ id });
    }
    if (call.shuttle) {
      arriving?.append(call.shuttle.subarray(0, call.length));
      return post({ id, value: call.shuttle }, [call.shuttle.buffer]);
    }
    if (call.load) return post({ id, value: await load(call.load) });
    if (call.action === 'trace') return post({ id, value: guard.use(trace, call.inputs) });
    if (call.action === 'profile') return post({ id, value: guard.use(profile, call.inputs) });
    if (call.reset) return post({ id, value: guard.use((session) => session.reset()) });
    const value = await run(id, call);
    const buffers = Object.values(value ?? {}).flatMap((output) => output?.data?.buffer ?? []);
    return post({ id, value }, buffers);
  } catch (error) {
    const { code, message, cause } = asMoteError(error, 'RUN_FAILED');
    return post({ id, error: { code, message, cause: cause instanceof Error ? cause : undefined } });
  } finally {
    wanted.delete(id);
  }
}

onMessage((message) => {
  if (message.close) {
    guard?.dispose();
    quit();
  } else if (message.cancel) {
    if (wanted.has(message.cancel)) wanted.set(message.cancel, false);
  } else {
    wanted.set(message.id, true);
    queue = queue.then(() => answer(message));
  }
});
post(true);
