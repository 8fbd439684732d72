// Reads whatever a user may give as a file. Nothing here names the global Response, since that alone makes Node.js
// load its HTTP client.
/** @import { LoadOptions, Source } from '../types/index.js' */
import { classOf, messageOf, moteError } from './errors.js';
import { nodeModule } from './host.js';

/**
 * @typedef {Pick<LoadOptions, 'signal' | 'onProgress'>} ReadOptions
 * A file on its way. `total` is its likely size, or 0. `next` gives each piece, which may last only until it is called
 * again, and then undefined.
 * @typedef {{ total: number, next: () => Promise<Uint8Array | undefined>, close: () => unknown }} Stream
 */

const FILE_PIECE_BYTES = 2 ** 20;
/** As kMaxWeightBytes in converter/onnx/limits.h. */
const MOST_MIB_CONVERTED = 1900;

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
async function connect(source, signal) {
  const path = isLocation(source) && localFile(source);
  if (path) {
    const file = await nodeModule('node:fs').promises.open(path);
    const piece = new Uint8Array(FILE_PIECE_BYTES);
    const next = () => file.read(piece).then(({ bytesRead }) => (bytesRead ? piece.subarray(0, bytesRead) : undefined));
    return { total: (await file.stat()).size, next, close: () => file.close() };
  }
  if (isLocation(source)) source = await fetch(source, { signal });
  if (source.ok === false) throw new Error(`the server answered ${source.status} ${source.statusText}`.trim());
  // Content-Length counts the bytes as they were sent, not as they are read.
  const total = source.size ?? (source.headers.has('content-encoding') ? 0 : +source.headers.get('content-length'));
  const reader = (source.body ?? (source.stream ? source : new Blob()).stream()).getReader();
  return { total, next: async () => (await reader.read()).value, close: () => reader.cancel().catch(() => {}) };
}

/** @type {(source: any, options?: ReadOptions) => Promise<Stream & { bytes?: Uint8Array }>} */
export async function openStream(source, { signal, onProgress } = {}) {
  signal?.throwIfAborted();
  const isView = ArrayBuffer.isView(source);
  const isBytes = isView || classOf(source).endsWith('ArrayBuffer');
  if (!isBytes && !isLocation(source) && !source?.arrayBuffer) {
    throw moteError('READ_FAILED', `expected a URL, a path, a Response, a Blob or bytes, not ${classOf(source)}`);
  }
  const fail = (/** @type {unknown} */ error) => {
    signal?.throwIfAborted();
    const name = isLocation(source) ? source : source.url || source.name || 'the file';
    throw moteError('READ_FAILED', `cannot read ${name}: ${messageOf(error)}`, error);
  };
  if (isBytes) {
    const total = source.byteLength;
    // A buffer that has been transferred away has no length, and cannot be viewed.
    const bytes = total ? new Uint8Array(source.buffer ?? source, source.byteOffset, total) : new Uint8Array();
    const pieces = [bytes];
    onProgress?.({ stage: 'read', loaded: total, total });
    return { total, bytes, next: async () => pieces.pop(), close() {} };
  }
  const stream = await connect(source, signal).catch(fail);
  let { total } = stream;
  let loaded = 0;
  signal?.addEventListener('abort', stream.close);
  return {
    total,
    async next() {
      const piece = await stream.next().catch(fail);
      signal?.throwIfAborted();
      // Another origin's Content-Encoding is hidden, so a total can prove to be the compressed size.
      if (piece && (loaded += piece.length) > total) total = 0;
      if (piece) onProgress?.({ stage: 'read', loaded, total });
      return piece;
    },
    close() {
      signal?.removeEventListener('abort', stream.close);
      return stream.close();
    },
  };
}

/** Calls `use` with a stream, and closes it however that ends.
 * @type {<Result>(source: Source, options: ReadOptions | undefined, use: (stream: Stream) => Promise<Result>) => Promise<Result>} */
export async function withStream(source, options, use) {
  const stream = await openStream(source, options);
  return use(stream).finally(stream.close);
}

/** Reads on until there are at least `least` bytes.
 * @type {(stream: Stream & { bytes?: Uint8Array }, least?: number) => Promise<Uint8Array>} */
export async function gather({ bytes, total, next }, least = Infinity) {
  if (bytes) return bytes;
  let room = new Uint8Array();
  let size = 0;
  for (let piece; size < least && (piece = await next()); size += piece.length) {
    if (size + piece.length > room.length) {
      const earlier = room.subarray(0, size);
      try {
        room = new Uint8Array(Math.max(Math.min(total, least), 2 * size, size + piece.length));
      } catch (error) {
        throw moteError('LIMIT_EXCEEDED', `there is no memory for a file of ${total || size} bytes or more`, error);
      }
      room.set(earlier);
    }
    room.set(piece, size);
  }
  return room.subarray(0, size);
}

/** @type {(source: Source, options?: ReadOptions) => Promise<Uint8Array>} */
export const readBytes = (source, options) => withStream(source, options, gather);

/** Reads files for the converter. Sizes that are known beforehand are checked before anything is read.
 * @type {(streams: Stream[]) => Promise<Uint8Array[]>} */
export function gatherForConverter(streams) {
  const total = streams.reduce((sum, stream) => sum + stream.total, 0);
  if (total > MOST_MIB_CONVERTED * 2 ** 20) {
    const problem = `the model has ${total} bytes, beyond the limit of ${MOST_MIB_CONVERTED} MiB`;
    throw moteError('LIMIT_EXCEEDED', `${problem}; the native mote command takes more, as external data`);
  }
  return Promise.all(streams.map((stream) => gather(stream)));
}

/** An ONNX file, and its external data by path.
 * @type {(model: Stream, files: LoadOptions['externalData'], signal?: AbortSignal) => Promise<[Uint8Array, Map<string, Uint8Array>]>} */
export async function readOnnx(model, files, signal) {
  const paths = Object.keys(files ?? {});
  const opening = Object.values(files ?? {}).map((source) => openStream(source, { signal }));
  try {
    const [onnx, ...data] = await gatherForConverter([model, ...(await Promise.all(opening))]);
    return [onnx, new Map(paths.map((path, index) => [path, data[index]]))];
  } finally {
    await Promise.allSettled(opening.map(async (stream) => (await stream).close()));
  }
}

/** @param {Uint8Array} head at least the first 8 bytes */
export const isMoteFile = (head) => String.fromCharCode(...head.subarray(4, 8)) === 'MOTE';
