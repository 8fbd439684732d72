// Chooses the one build of the runtime that suits the host.
/** @import { LoadOptions } from '../types/index.js' */
import { findAddon } from './addon.js';
import { compile, compileOwn, compileSpare } from './compile.js';
import { suitableFlavours } from './detect.js';

/** Written out in full, since that is how bundlers find the files.
 * @type {Record<string, () => URL>} */
const LOCATIONS = {
  scalar: () => new URL('./mote-scalar.wasm', import.meta.url),
  simd: () => new URL('./mote-simd.wasm', import.meta.url),
  relaxed: () => new URL('./mote-relaxed.wasm', import.meta.url),
  'simd-threads': () => new URL('./mote-simd-threads.wasm', import.meta.url),
  'relaxed-threads': () => new URL('./mote-relaxed-threads.wasm', import.meta.url),
};

/** @param {LoadOptions} options */
export function runtimeFor(options) {
  if (options.wasm) return compile(options.wasm);
  const addon = options.native && findAddon(import.meta.url);
  if (addon) return Promise.resolve(addon);
  const [name] = suitableFlavours(options);
  return compileOwn(
    name,
    LOCATIONS[name],
    name === 'scalar' ? undefined : () => import('./spare-simd.js').then(compileSpare),
  );
}
