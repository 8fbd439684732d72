// `mote trim`
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import { cut } from './cut.mjs';

const FLAVOURS = ['simd', 'relaxed', 'scalar', 'simd-threads', 'relaxed-threads'];
const USAGE = `usage: mote trim MODEL... -o DIR [--flavours LIST]

Writes a web runtime with only the kernels that these models need: mote.mjs, which exports load, and its wasm.

  -o, --output DIR   where to write
  --flavours LIST    the builds to include, with commas between; a page downloads the best one that it can run
                     (${FLAVOURS.join(', ')}; the default is simd)`;

const distUrl = (/** @type {string} */ name) => new URL(`../../dist/${name}`, import.meta.url);
const readDist = (/** @type {string} */ name) => readFileSync(distUrl(name));

/** Model.slots of format/model.fbs, from a file that the runtime has already verified.
 * @param {Buffer} file */
function slotsOf(file) {
  const follow = (/** @type {number} */ at) => at + file.readUInt32LE(at);
  const model = follow(0);
  const fieldOffsets = model - file.readInt32LE(model) + 4;
  const slotsField = 1;
  const list = follow(model + file.readUInt16LE(fieldOffsets + 2 * slotsField));
  return Array.from({ length: file.readUInt32LE(list) }, (_, index) => {
    const text = follow(list + 4 + 4 * index);
    return file.toString('utf8', text + 4, text + 4 + file.readUInt32LE(text));
  });
}

/** Whether the option `state` could pair these.
 * @type {(output: import('../types/index.js').Port, input: import('../types/index.js').Port) => boolean} */
function couldFeed({ type, dims: from }, { type: wanted, dims: to }) {
  const differs = (/** @type {unknown} */ size, /** @type {number} */ axis) =>
    typeof size === 'number' && typeof to?.[axis] === 'number' && size !== to[axis];
  return type === wanted && (!from || !to || (from.length === to.length && !from.some(differs)));
}

/** @param {string} path */
async function readNeeds(path) {
  /** @type {typeof import('../types/index.js')} */
  const { load } = await import(distUrl('index.js').href);
  let file = readFileSync(path);
  if (file.toString('latin1', 4, 8) !== 'MOTE') file = convertFile(path);
  const { inputs, outputs, dispose } = await load(file);
  dispose();
  const isPlain = [...inputs, ...outputs].every(
    ({ kind, type }) => kind === 'tensor' && !/string|t[24](e|$)/.test(type),
  );
  const couldKeepState = outputs.some((output) => inputs.some((input) => couldFeed(output, input)));
  return { slots: [...slotsOf(file), ...(couldKeepState ? ['state'] : [])], isPlain };
}

/** Uses `mote convert` itself, so that the slots are those of the file that it would write.
 * @param {string} path */
function convertFile(path) {
  const folder = mkdtempSync(join(tmpdir(), 'mote-trim-'));
  try {
    const converted = join(folder, 'model.mote');
    const command = fileURLToPath(new URL('../../cli/mote.mjs', import.meta.url));
    const { status, stderr } = spawnSync(process.execPath, [command, 'convert', resolve(path), '-o', converted]);
    if (status !== 0)
      throw new Error(
        String(stderr)
          .replace(/^mote[\w ]*: /, '')
          .trim(),
      );
    return readFileSync(converted);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** @type {(slots: Set<string>, flavours: string[], isPlain: boolean) => Map<string, Uint8Array | string>} */
function runtimeFiles(slots, flavours, isPlain) {
  const lean = slots.has('state') ? 'trimmed-lean.js' : 'trimmed-stateless.js';
  const script = readDist(isPlain && String(flavours) === 'simd' ? lean : 'trimmed.js');
  const locations = flavours.map((name) => `"${name}":()=>new URL("./mote-${name}.wasm",import.meta.url)`);
  /** @type {Map<string, Uint8Array | string>} */
  const files = new Map([['mote.mjs', `const TRIMMED_FLAVOURS={${locations}};${script}`]]);
  for (const name of flavours) {
    const reach = JSON.parse(String(readDist(`mote-${name}.json`)));
    files.set(`mote-${name}.wasm`, cut(readDist(`mote-${name}.wasm`), reach, slots));
  }
  if (flavours.some((name) => name.endsWith('threads'))) {
    for (const name of ['threads.js', 'helper-thread.js']) files.set(name, readDist(name));
  }
  return files;
}

/** @param {string[]} args */
function parse(args) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      output: { type: 'string', short: 'o' },
      flavours: { type: 'string', default: 'simd' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) return undefined;
  if (!positionals.length) throw new Error('give at least one MODEL');
  if (!values.output) throw new Error('give a folder with -o');
  const flavours = [...new Set(values.flavours.split(','))];
  const unknown = flavours.find((name) => !FLAVOURS.includes(name));
  if (unknown !== undefined) throw new Error(`there is no flavour "${unknown}"`);
  return { models: positionals, folder: values.output, flavours };
}

/** @type {(request: { models: string[], folder: string, flavours: string[] }) => Promise<void>} */
async function writeRuntime({ models, folder, flavours }) {
  /** @type {Set<string>} */
  const slots = new Set();
  let isPlain = true;
  for (const path of models) {
    const needs = await readNeeds(path).catch((error) => {
      throw error.message.includes(path) ? error : new Error(`${path}: ${error.message}`);
    });
    for (const name of needs.slots) slots.add(name);
    isPlain &&= needs.isPlain;
  }
  const files = runtimeFiles(slots, flavours, isPlain);
  mkdirSync(folder, { recursive: true });
  console.log(`kept ${slots.size} kernels and functions`);
  for (const [name, contents] of files) {
    const path = join(folder, name);
    writeFileSync(`${path}.part`, contents);
    renameSync(`${path}.part`, path);
    console.log(`${path}  ${(gzipSync(contents, { level: 9 }).length / 1000).toFixed(1)} KB gzipped`);
  }
}

/** Gives the exit status.
 * @param {string[]} args */
export async function trim(args) {
  let request;
  try {
    request = parse(args);
    if (request) await writeRuntime(request);
    else console.log(USAGE);
    return 0;
  } catch (error) {
    console.error(`mote trim: ${/** @type {Error} */ (error).message}${request ? '' : `\n${USAGE}`}`);
    return request ? 1 : 2;
  }
}
