// Keeps converted models, for `load(source, { cache })`. An entry is a .mote file and then its SHA-256, under a name that
// sums up all that went into it. The cache is only ever a short cut: whatever fails in it, the model is converted.
/** @import { LoadOptions } from '../types/index.js' */
import { nodeModule } from './host.js';
import { encodeText } from './text.js';

/** @typedef {{ read: (name: string) => Promise<Uint8Array | undefined>, write: (name: string, parts: any[]) => Promise<void> }} Store */

const DEFAULT_NAME = 'mote-onnx';
const DIGEST_BYTES = 32;

/** WebCrypto would copy the bytes first, so Node.js has its own way.
 * @type {(bytes: any) => Promise<Uint8Array>} */
const digest = async (bytes) =>
  nodeModule('node:crypto')?.createHash('sha256').update(bytes).digest() ??
  new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));

/** @param {Uint8Array} bytes */
const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');

/** @type {(cache: true | string) => Store} */
function folderStore(cache) {
  const { mkdir, readFile, rename, rm, writeFile } = nodeModule('node:fs').promises;
  const { join } = nodeModule('node:path');
  const home = nodeModule('node:process').env.XDG_CACHE_HOME || join(nodeModule('node:os').homedir(), '.cache');
  const folder = cache === true ? join(home, DEFAULT_NAME) : cache;
  return {
    read: (name) => readFile(join(folder, name)),
    async write(name, parts) {
      const unfinished = join(folder, `${name}.${crypto.randomUUID()}.part`);
      await mkdir(folder, { recursive: true });
      try {
        await writeFile(unfinished, parts);
        await rename(unfinished, join(folder, name));
      } finally {
        await rm(unfinished, { force: true });
      }
    },
  };
}

/** @type {(cache: true | string) => Promise<Store>} */
async function browserStore(cache) {
  const store = await caches.open(cache === true ? DEFAULT_NAME : cache);
  // A Cache's keys are web addresses, which the page's own may not be. This one is never fetched.
  const address = (/** @type {string} */ name) => `https://mote-onnx.invalid/${name}`;
  return {
    read: async (name) => (await store.match(address(name)))?.arrayBuffer().then((buffer) => new Uint8Array(buffer)),
    write: (name, parts) => store.put(address(name), new Response(new Blob(parts))),
  };
}

/** @type {(onnx: Uint8Array, files: Map<string, Uint8Array>, state: LoadOptions['state']) => Promise<string>} */
async function nameFor(onnx, files, state) {
  const facts = [CONVERTER_VERSION, state, hex(await digest(onnx))];
  for (const [path, bytes] of files) facts.push(path, hex(await digest(bytes)));
  return `${hex(await digest(encodeText(JSON.stringify(facts))))}.mote-cache`;
}

/**
 * @param {true | string} cache
 * @param {Uint8Array} onnx
 * @param {Map<string, Uint8Array>} files
 * @param {LoadOptions['state']} state
 * @param {() => Promise<Uint8Array>} convert
 */
export async function cached(cache, onnx, files, state, convert) {
  let store, name;
  try {
    name = await nameFor(onnx, files, state);
    store = nodeModule('node:fs') ? folderStore(cache) : await browserStore(cache);
    const entry = (await store.read(name)) ?? new Uint8Array();
    const file = entry.subarray(0, -DIGEST_BYTES);
    if (hex(await digest(file)) === hex(entry.subarray(-DIGEST_BYTES))) return file;
  } catch {
    // Not there, or there is no cache here.
  }
  const file = await convert();
  if (store && name) await store.write(name, [file, await digest(file)]).catch(() => {});
  return file;
}
