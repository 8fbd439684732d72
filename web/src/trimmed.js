// The module that `mote trim` writes: `load` for .mote files alone, on the wasm files beside it.
/** @import * as Api from '../types/index.js' */
import { compile, compileOwn } from './compile.js';
import { suitableFlavours } from './detect.js';
import { moteError } from './errors.js';
import { Instance } from './instance.js';
import { modelOf, open, startOwnHelpers } from './model.js';
import { checkOptions } from './options.js';
import { withStream } from './source.js';

/** @param {Api.LoadOptions} options */
function runtimeFor(options) {
  if (options.wasm) return compile(options.wasm);
  if (IS_LEAN) return compileOwn('simd', TRIMMED_FLAVOURS.simd);
  const name = suitableFlavours(options).find((flavour) => flavour in TRIMMED_FLAVOURS);
  if (!name) throw moteError('NO_RUNTIME', 'no trimmed flavour of the runtime suits this host');
  return compileOwn(name, TRIMMED_FLAVOURS[name]);
}

/**
 * @param {Api.Source} source
 * @param {Api.LoadOptions} options
 */
export async function load(source, options = {}) {
  checkOptions(options);
  const runtime = runtimeFor(options);
  const instance = await withStream(source, options, async (stream) => Instance.holding(stream, await runtime));
  return modelOf(await open(instance, options, IS_LEAN ? async () => 0 : startOwnHelpers));
}
