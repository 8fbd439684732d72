// Chooses the one build of the runtime that suits the host.
/** @import { LoadOptions } from '../types/index.js' */
import { compile, compileOwn } from './compile.js';
import { nodeModule } from './host.js';

/** Written out in full, since that is how bundlers find the files.
 * @type {Record<string, () => URL>} */
const LOCATIONS = {
  scalar: () => new URL('./mote-scalar.wasm', import.meta.url),
  simd: () => new URL('./mote-simd.wasm', import.meta.url),
  relaxed: () => new URL('./mote-relaxed.wasm', import.meta.url),
  'simd-threads': () => new URL('./mote-simd-threads.wasm', import.meta.url),
  'relaxed-threads': () => new URL('./mote-relaxed-threads.wasm', import.meta.url),
};

/** Whether a function with these instructions, whose result is dropped, is valid here.
 * @param {number[]} code */
function supports(code) {
  const header = [0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 3, 2, 1, 0];
  return WebAssembly.validate(Uint8Array.of(...header, 10, code.length + 5, 1, code.length + 3, 0, ...code, 26, 11));
}

const SPLAT_ZERO = [65, 0, 253, 15];
const RELAXED_TRUNCATE = [253, 129, 2];

/** The flavours that would do, best first.
 * @param {LoadOptions} options */
export function suitableFlavours({ deterministic, threads = 1 }) {
  if (!supports(SPLAT_ZERO)) return ['scalar'];
  const single = !deterministic && supports([...SPLAT_ZERO, ...RELAXED_TRUNCATE]) ? ['relaxed', 'simd'] : ['simd'];
  const canShare = threads > 1 && (globalThis.crossOriginIsolated || nodeModule('node:worker_threads'));
  return [...(canShare ? single.map((name) => `${name}-threads`) : []), ...single, 'scalar'];
}

/** @param {LoadOptions} options */
export function runtimeFor(options) {
  if (options.wasm) return compile(options.wasm);
  const [name] = suitableFlavours(options);
  return compileOwn(name, LOCATIONS[name], name === 'scalar' ? undefined : () => import('./spare-simd.js'));
}
