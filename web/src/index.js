// mote-onnx
/** @import * as Api from '../types/index.js' */
import { asMoteFile } from './any-model.js';
import { leftoverBytes, urgeCollection } from './collect.js';
import { profile, trace } from './diagnose.js';
import { runtimeFor } from './flavours.js';
import { Instance } from './instance.js';
import { modelOf, open, startOwnHelpers } from './model.js';
import { checkOptions } from './options.js';
import { withStream } from './source.js';
import { STATE_ACCESS, stateAccess } from './state-access.js';

export { fromBFloat16, fromFloat16, toBFloat16, toFloat16 } from './half.js';

/** @type {typeof Api.load} */
export async function load(source, options = {}) {
  checkOptions(options);
  const { onProgress, state } = options;
  let leftover = 0;
  /** @type {import('./any-model.js').Convert} */
  const convert = async (onnx, files) => {
    leftover = leftoverBytes(onnx, files);
    return (await import('./convert.js')).convert(onnx, { externalData: Object.fromEntries(files), state, onProgress });
  };
  const runtime = runtimeFor(options);
  const instance = await withStream(source, options, async (stream) =>
    Instance.holding(await asMoteFile(stream, options, convert), await runtime),
  );
  const guard = await open(instance, options, startOwnHelpers);
  urgeCollection(leftover);
  const model = {
    ...modelOf(guard),
    trace: (inputs = {}) => guard.use(trace, inputs),
    profile: (inputs = {}) => guard.use(profile, inputs),
  };
  return Object.defineProperty(model, STATE_ACCESS, { value: stateAccess(guard) });
}
