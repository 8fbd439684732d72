// Finds out which builds of the runtime the host can run.
/** @import { LoadOptions } from '../types/index.js' */
import { nodeModule } from './host.js';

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
