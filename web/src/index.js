// mote-onnx
/** @import * as Api from '../types/index.js' */
import { profile, trace } from './diagnose.js';
import { runtimeFor } from './flavours.js';
import { modelOf, open, startOwnHelpers } from './model.js';
import { checkOptions } from './options.js';
import { isMoteFile, joined, readChunks, readFiles } from './source.js';

export { fromBFloat16, fromFloat16, toBFloat16, toFloat16 } from './half.js';

/** @type {typeof Api.load} */
export async function load(source, options = {}) {
  checkOptions(options);
  const [module, chunks] = await Promise.all([runtimeFor(options), readModel(source, options)]);
  const guard = await open(module, chunks, options, startOwnHelpers);
  return {
    ...modelOf(guard),
    trace: (inputs = {}) => guard.use(trace, inputs),
    profile: (inputs = {}) => guard.use(profile, inputs),
  };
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
