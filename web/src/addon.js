// The Node.js addon, which stands in for a wasm runtime: see native/node/addon.cpp. Bundlers cannot see it being loaded.
import { nodeModule } from './host.js';

/** @type {(path: string) => () => any} */
const addonAt = (path) => nodeModule('node:module').createRequire(path)(path);

/** The addon's path, which unlike the addon can be sent to a worker; nothing where there is none that loads.
 * @param {string} beside the URL of one of the package's files */
export function findAddon(beside) {
  try {
    const { platform, arch } = nodeModule('node:process');
    const path = nodeModule('node:module').createRequire(beside).resolve(`./mote-${platform}-${arch}.node`);
    addonAt(path);
    return path;
  } catch {
    return undefined;
  }
}

/** @type {(path: string, pages: number) => { memory: WebAssembly.Memory, exports: any }} */
export function instantiateAddon(path, pages) {
  const exports = addonAt(path)();
  const memory = {
    buffer: new ArrayBuffer(0),
    /** As in wasm, this empties every view of the buffer before.
     * @param {number} more */
    grow(more) {
      const grown = exports.grow(more);
      if (!grown) throw new RangeError('the memory cannot grow');
      exports.detach(memory.buffer);
      memory.buffer = grown;
    },
  };
  memory.grow(pages);
  return { memory: /** @type {any} */ (memory), exports };
}
