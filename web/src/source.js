// Reads whatever a user may give as a file. Nothing here names the global Response, since that alone makes Node.js
// load its HTTP client.
/** @import { LoadOptions, Source } from '../types/index.js' */
import { classOf, messageOf, moteError } from './errors.js';
import { nodeModule } from './host.js';

/** @typedef {Pick<LoadOptions, 'signal' | 'onProgress'>} ReadOptions */
/** @typedef {{ total: number, next: () => Promise<{ value?: Uint8Array }>, close: () => unknown }} Stream */

/** @param {any} source */
export const isLocation = (source) => typeof source === 'string' || classOf(source) === 'URL';

/** Under Node.js, the file that a path or a file: URL names.
 * @param {string | URL} location */
export function localFile(location) {
  const text = String(location);
  if (!nodeModule('node:fs') || /^(https?|blob|data):/i.test(text)) return undefined;
  return /^file:/i.test(text) ? new URL(text) : text;
}

/** @type {(source: any, signal?: AbortSignal) => Promise<Stream>} */
async function openStream(source, signal) {
  const file = isLocation(source) && localFile(source);
  if (file) {
    const fs = nodeModule('node:fs');
    const total = fs.statSync(file).size;
    const stream = fs.createReadStream(file, { highWaterMark: Math.min(total, 2 ** 22) || undefined });
    const chunks = stream[Symbol.asyncIterator]();
    return { total, next: () => chunks.next(), close: () => stream.destroy() };
  }
  if (isLocation(source)) source = await fetch(source, { signal });
  if (source.ok === false) throw new Error(`the server answered ${source.status} ${source.statusText}`.trim());
  // Content-Length counts the bytes as they were sent, not as they are read.
  const total = source.size ?? (source.headers.has('content-encoding') ? 0 : +source.headers.get('content-length'));
  const reader = (source.body ?? (source.stream ? source : new Blob()).stream()).getReader();
  return { total, next: () => reader.read(), close: () => reader.cancel().catch(() => {}) };
}

/** Gives the bytes in the pieces that they came in, to be copied only once, to where they are used.
 * @param {any} source
 * @param {ReadOptions} options */
export async function readChunks(source, { signal, onProgress } = {}) {
  signal?.throwIfAborted();
  const isView = ArrayBuffer.isView(source);
  if (isView || classOf(source).endsWith('ArrayBuffer')) {
    const bytes = isView ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength) : new Uint8Array(source);
    onProgress?.({ stage: 'read', loaded: bytes.length, total: bytes.length });
    return [bytes];
  }
  if (!isLocation(source) && !source?.arrayBuffer) {
    throw moteError('READ_FAILED', `expected a URL, a path, a Response, a Blob or bytes, not ${classOf(source)}`);
  }
  const fail = (/** @type {unknown} */ error) => {
    signal?.throwIfAborted();
    const name = isLocation(source) ? source : source.url || source.name || 'the file';
    throw moteError('READ_FAILED', `cannot read ${name}: ${messageOf(error)}`, error);
  };
  const { total, next, close } = await openStream(source, signal).catch(fail);
  signal?.addEventListener('abort', close);
  try {
    /** @type {Uint8Array[]} */
    const chunks = [];
    for (let loaded = 0; ;) {
      signal?.throwIfAborted();
      const { value } = await next().catch(fail);
      signal?.throwIfAborted();
      if (!value) return chunks;
      chunks.push(value);
      loaded += value.length;
      onProgress?.({ stage: 'read', loaded, total: total && Math.max(total, loaded) });
    }
  } finally {
    signal?.removeEventListener('abort', close);
    close();
  }
}

/** @type {(chunks: Uint8Array[]) => Uint8Array} */
export function joined(chunks) {
  if (chunks.length === 1) return chunks[0];
  const whole = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}

/** @type {(source: Source, options?: ReadOptions) => Promise<Uint8Array>} */
export const readBytes = async (source, options) => joined(await readChunks(source, options));

/** @type {(files: LoadOptions['externalData'], signal?: AbortSignal) => Promise<Map<string, Uint8Array>>} */
export async function readFiles(files, signal) {
  const read = async (/** @type {[string, Source]} */ [path, source]) =>
    /** @type {const} */ ([path, await readBytes(source, { signal })]);
  return new Map(await Promise.all(Object.entries(files ?? {}).map(read)));
}

/** @param {Uint8Array[]} chunks */
export function isMoteFile(chunks) {
  const head = joined(chunks.slice(0, 8).map((chunk) => chunk.subarray(0, 8)));
  return String.fromCharCode(...head.subarray(4, 8)) === 'MOTE';
}
