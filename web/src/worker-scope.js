// The inside of a worker, in a browser or under Node.js.
import { nodeModule } from './host.js';

/** @type {any} */
const port = nodeModule('node:worker_threads')?.parentPort ?? globalThis;

/** @type {(listener: (message: any) => void) => void} */
export const onMessage = (listener) =>
  port.addEventListener('message', (/** @type {MessageEvent} */ event) => listener(event.data));

/** @type {(message: unknown, transfer?: Transferable[]) => void} */
export const post = (message, transfer = []) => port.postMessage(message, transfer);

/** Deno's port cannot be closed, but its workers can, as a browser's. */
export const quit = () => (port.close ? port : globalThis).close?.();
