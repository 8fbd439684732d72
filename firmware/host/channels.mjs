// The worker behind host.mjs: it owns processes and serial ports, and answers one request at a time.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync } from 'node:fs';
import { ReadStream, isatty } from 'node:tty';
import { workerData } from 'node:worker_threads';

/** @typedef {import('./host.mjs').Answer} Answer */

const NOTHING = new Uint8Array();
const KILLED_BY_SIGNAL = 128;

/** Gathers what a stream gives until it is asked for. */
class Channel {
  /** @type {Buffer[]} */
  #chunks = [];
  #ended = false;
  #wake = () => {};
  #output;

  /**
   * @param {import('node:stream').Readable} input
   * @param {import('node:stream').Writable} output
   * @param {() => unknown} close
   */
  constructor(input, output, close) {
    this.#output = output;
    this.close = close;
    input.on('data', (chunk) => {
      this.#chunks.push(chunk);
      this.#wake();
    });
    input.on('close', () => {
      this.#ended = true;
      this.#wake();
    });
    // A failed read closes the stream, and a failed write reaches its callback.
    for (const stream of [input, output]) stream.on('error', () => {});
  }

  /**
   * @param {number} timeout in milliseconds; negative for none
   * @returns {Promise<Answer>} with the status 1 once there will be no more
   */
  async read(timeout) {
    if (!this.#chunks.length && !this.#ended) {
      let timer;
      await new Promise((resolve) => {
        this.#wake = () => resolve(undefined);
        if (timeout >= 0) timer = setTimeout(resolve, timeout);
      });
      clearTimeout(timer);
    }
    const bytes = Buffer.concat(this.#chunks.splice(0));
    return { status: Number(this.#ended && !bytes.length), bytes };
  }

  /**
   * @param {Uint8Array} bytes
   * @returns {Promise<Answer>}
   */
  write(bytes) {
    return new Promise((resolve, reject) => {
      this.#output.write(bytes, (error) => {
        if (error) reject(new Error(`the other end has gone: ${error.message}`));
        else resolve({ status: 0, bytes: NOTHING });
      });
    });
  }
}

/** @type {Channel[]} */
const channels = [];

/** @param {Channel} channel */
const register = (channel) => ({ status: channels.push(channel) - 1, bytes: NOTHING });

/** @param {Uint8Array} bytes */
const wordsOf = (bytes) => Buffer.from(bytes).toString().split('\0').slice(0, -1);

/** @param {import('node:child_process').ChildProcess} child */
async function started(child) {
  try {
    await once(child, 'spawn');
  } catch (error) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
    const cause = code === 'ENOENT' ? 'it is not installed, or not on PATH' : message;
    throw new Error(`cannot run ${child.spawnfile}: ${cause}`);
  }
}

/**
 * Node.js opens a terminal once more for its stream where it can, and then leaves the first descriptor open.
 * @param {ReadStream} port
 * @param {number} descriptor
 */
async function closePort(port, descriptor) {
  if (!port.closed) await once(port.destroy(), 'close');
  try {
    closeSync(descriptor);
  } catch {
    // The stream had no other.
  }
}

/** @type {Record<string, (number: number, bytes: Uint8Array) => Promise<Answer>>} */
const methods = {
  async runProcess(_, bytes) {
    const [program, ...words] = wordsOf(bytes);
    const child = spawn(program, words, { stdio: ['ignore', 'pipe', 'pipe'] });
    await started(child);
    /** @type {Buffer[]} */
    const chunks = [];
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => chunks.push(chunk));
    const [status] = await once(child, 'close');
    return { status: status ?? KILLED_BY_SIGNAL, bytes: Buffer.concat(chunks) };
  },

  async openProcess(_, bytes) {
    const [program, ...words] = wordsOf(bytes);
    const child = spawn(program, words, { stdio: ['pipe', 'pipe', 'inherit'] });
    await started(child);
    return register(new Channel(child.stdout, child.stdin, () => child.kill('SIGKILL') && once(child, 'exit')));
  },

  async openSerialPort(baud, bytes) {
    const [path] = wordsOf(bytes);
    const descriptor = openSync(path, constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK);
    if (!isatty(descriptor)) throw new Error(`${path} is not a serial port`);
    // Node.js has no call that sets a port's speed.
    const settings = [String(baud), 'raw', '-echo', 'cs8', '-parenb', '-cstopb', 'clocal', 'hupcl', '-crtscts'];
    execFileSync('stty', settings, { stdio: [descriptor, 'ignore', 'pipe'] });
    const port = new ReadStream(descriptor, { writable: true });
    return register(new Channel(port, port, () => closePort(port, descriptor)));
  },

  read: (id, bytes) => channels[id].read(Number(wordsOf(bytes)[0])),
  write: (id, bytes) => channels[id].write(bytes),

  async close(id) {
    await channels[id].close();
    return { status: 0, bytes: NOTHING };
  },
};

/** @type {{ port: import('node:worker_threads').MessagePort, answered: Int32Array }} */
const { port, answered } = workerData;
port.on('message', async ({ method, number, bytes }) => {
  port.postMessage(await methods[method](number, bytes).catch((error) => ({ status: -1, bytes: Buffer.from(error.message) })));
  Atomics.store(answered, 0, 1);
  Atomics.notify(answered, 0);
});
