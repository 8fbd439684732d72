// Turns the stream of a model in any format into that of a .mote file.
/** @import { LoadOptions } from '../types/index.js' */
/** @import { Stream } from './source.js' */
import { gather, isMoteFile, openStream, readOnnx } from './source.js';

/** @typedef {(onnx: Uint8Array, files: Map<string, Uint8Array>) => Promise<Uint8Array>} Convert */

/** @type {(stream: Stream & { bytes?: Uint8Array }, options: LoadOptions, convert: Convert) => Promise<Stream>} */
export async function asMoteFile(stream, options, convert) {
  const head = await gather(stream, 8);
  const unread = [head];
  const again = stream.bytes ? stream : { ...stream, next: async () => unread.pop() ?? stream.next() };
  if (isMoteFile(head)) return again;
  const { cache, externalData, signal, state } = options;
  const [onnx, files] = await readOnnx(again, externalData, signal);
  signal?.throwIfAborted();
  const make = () => convert(onnx, files);
  return openStream(await (cache ? (await import('./cache.js')).cached(cache, onnx, files, state, make) : make()));
}
