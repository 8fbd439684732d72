// Compiling wasm files, each of the package's own only once.
/** @import { Source } from '../types/index.js' */
import { classOf, messageOf, moteError } from './errors.js';
import { nodeModule } from './host.js';
import { isLocation, localFile, readBytes } from './source.js';

/** @type {(source: Source | WebAssembly.Module) => Promise<WebAssembly.Module>} */
async function compileSource(/** @type {any} */ source) {
  if (classOf(source) === 'WebAssembly.Module') return source;
  try {
    if (isLocation(source)) {
      const file = localFile(source);
      if (file) return new WebAssembly.Module(nodeModule('node:fs').readFileSync(file));
      source = await fetch(source);
      if (source.ok && source.headers.get('content-type') === 'application/wasm') {
        return await WebAssembly.compileStreaming(source);
      }
    }
    return await WebAssembly.compile(/** @type {BufferSource} */ (await readBytes(source)));
  } catch (error) {
    throw moteError('NO_RUNTIME', `cannot compile the wasm file: ${messageOf(error)}`, error);
  }
}

/** A runtime compiles while its model is on the way, so a failure may wait to be heard, or never be.
 * @param {Promise<WebAssembly.Module>} module */
function unhurried(module) {
  module.catch(() => {});
  return module;
}

/** @param {Source | WebAssembly.Module} source */
export const compile = (source) => unhurried(compileSource(source));

/** @type {Map<string, Promise<WebAssembly.Module>>} */
export const compiled = new Map();

/** Compiles one of the package's files, or else `spare`, where a bundler has left the file behind.
 * @type {(name: string, locate: () => URL, spare?: () => Promise<WebAssembly.Module>) => Promise<WebAssembly.Module>} */
export function compileOwn(name, locate, spare) {
  const attempt = async () => {
    try {
      // Up to Vite 7, the development server moves a package's scripts to that folder, and leaves its other files.
      return await compile(locate().href.replace('/.vite/deps/', '/mote-onnx/dist/'));
    } catch (error) {
      const copy = !IS_LEAN && (await spare?.().catch(() => undefined));
      if (copy) return copy;
      compiled.delete(name);
      throw moteError('NO_RUNTIME', `cannot load mote-${name}.wasm: ${messageOf(error)}`, error);
    }
  };
  const module = compiled.get(name) ?? unhurried(attempt());
  compiled.set(name, module);
  return module;
}

/** Compiles a copy that came along as JavaScript, gzipped and in base64.
 * @param {{ default: string }} spare */
export function compileSpare(spare) {
  const gzipped = Uint8Array.from(atob(spare.default), (character) => character.charCodeAt(0));
  return compile(new Response(new Blob([gzipped]).stream().pipeThrough(new DecompressionStream('gzip'))));
}
