// The outside of a worker, in a browser or under Node.js.
import { nodeModule } from './host.js';

/**
 * @typedef {object} Thread
 * @property {(message: unknown, transfer?: any[]) => void} post
 * @property {(onMessage: (message: any) => void, onError: (error: unknown) => void) => void} listen
 * @property {(isBusy: boolean) => void} hold  Node.js stays alive only for a worker that is held
 * @property {() => void} stop
 */

/** Resolves once the worker has sent its first message.
 * @type {(worker: any) => Promise<Thread>} */
function whenStarted(worker) {
  return new Promise((resolve, reject) => {
    /** @type {(message: any) => void} */
    let onMessage = () => resolve(thread);
    /** @type {(error: unknown) => void} */
    let onError = reject;
    /** @type {Thread} */
    const thread = {
      post: (message, transfer = []) => worker.postMessage(message, transfer),
      listen: (...listeners) => ([onMessage, onError] = listeners),
      hold: (isBusy) => (isBusy ? worker.ref?.() : worker.unref?.()),
      stop: () => worker.terminate(),
    };
    if (worker.on) {
      worker.on('message', (/** @type {unknown} */ message) => onMessage(message));
      worker.on('error', (/** @type {unknown} */ error) => onError(error));
    } else {
      worker.onmessage = (/** @type {MessageEvent} */ event) => onMessage(event.data);
      worker.onerror = (/** @type {ErrorEvent} */ event) => {
        event.preventDefault();
        onError(event);
      };
      worker.onmessageerror = worker.onerror;
    }
  });
}

/**
 * Starts a worker from its file, which any content security policy allows. Where a bundler has left the file behind, or
 * it is on another origin, starts it from its text.
 * @type {(fromFile: () => Worker, text: string) => Promise<Thread>}
 */
export async function spawn(fromFile, text) {
  const node = nodeModule('node:worker_threads');
  if (node) return whenStarted(new node.Worker(text, { eval: true, execArgv: [] }));
  try {
    return await whenStarted(fromFile());
  } catch {
    const url = URL.createObjectURL(new Blob([text], { type: 'text/javascript' }));
    return whenStarted(new Worker(url)).finally(() => URL.revokeObjectURL(url));
  }
}
