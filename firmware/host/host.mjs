// The Node.js side of firmware/host/host.h. The command blocks while it waits, and Node.js streams need an event loop, so
// processes and serial ports live in a worker (channels.mjs).
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';
import { MessageChannel, Worker, receiveMessageOnPort } from 'node:worker_threads';
import { inflateRawSync } from 'node:zlib';

/** @typedef {{ status: number, bytes: Uint8Array }} Answer A negative status makes `bytes` an error's message. */
/** @typedef {(number: number, bytes: Uint8Array) => Answer} Method */

/** @type {{ port: import('node:worker_threads').MessagePort, answered: Int32Array } | undefined} */
let link;

function startWorker() {
  const { port1, port2 } = new MessageChannel();
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const options = { workerData: { port: port2, answered }, transferList: [port2] };
  new Worker(new URL('channels.mjs', import.meta.url), options).unref();
  return { port: port1, answered };
}

/**
 * @param {string} method
 * @returns {Method}
 */
function inWorker(method) {
  return (number, bytes) => {
    link ??= startWorker();
    Atomics.store(link.answered, 0, 0);
    link.port.postMessage({ method, number, bytes });
    Atomics.wait(link.answered, 0, 0);
    return receiveMessageOnPort(link.port)?.message;
  };
}

/** @type {Method} */
function inflate(size, compressed) {
  try {
    const bytes = inflateRawSync(compressed, { maxOutputLength: size + 1 });
    if (bytes.length === size) return { status: 0, bytes };
  } catch {
    // Reported below, in the words of the native command.
  }
  throw new Error('the compressed data is damaged');
}

/** @type {Record<string, Method>} */
export const host = {
  inflate,
  isTerminal: (descriptor) => ({ status: Number(isatty(descriptor)), bytes: new Uint8Array() }),
  sourceFolder: () => ({ status: 0, bytes: Buffer.from(fileURLToPath(new URL('../..', import.meta.url))) }),
  runProcess: inWorker('runProcess'),
  openProcess: inWorker('openProcess'),
  openSerialPort: inWorker('openSerialPort'),
  read: inWorker('read'),
  write: inWorker('write'),
  close: inWorker('close'),
};
