// mote-onnx
/** @import * as Api from '../types/index.js' */
import { runtimeFor } from './flavours.js';
import { checkOptions, modelOf, open } from './model.js';
import { isMoteFile, joined, readChunks, readFiles } from './source.js';

export { fromBFloat16, fromFloat16, toBFloat16, toFloat16 } from './half.js';

/** @type {typeof Api.load} */
export async function load(source, options = {}) {
  checkOptions(options);
  const [module, chunks] = await Promise.all([runtimeFor(options), readModel(source, options)]);
  const startHelpers = async (/** @type {import('./model.js').Seat[]} */ seats) =>
    (await import('./threads.js')).startHelpers(seats);
  return modelOf(await open(module, chunks, options, startHelpers));
}

/** @type {(source: Api.Source, options: Api.LoadOptions) => Promise<Uint8Array[]>} */
async function readModel(source, options) {
  const chunks = await readChunks(source, options);
  if (isMoteFile(chunks)) return chunks;
  const [{ convert }, files] = await Promise.all([
    import('./convert.js'),
    readFiles(options.externalData, options.signal),
  ]);
  options.signal?.throwIfAborted();
  return [await convert(joined(chunks), { externalData: Object.fromEntries(files), onProgress: options.onProgress })];
}
