// usage: bundle.mjs FILE...
// Writes the package into dist/: web/src bundled and minified, its type declarations, and these files.
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

const web = join(import.meta.dirname, '..');
const dist = join(web, '../dist');

/** What package.json exports. Each is one file, so that starting costs one request. */
const ENTRIES = ['index', 'convert', 'worker', 'ort'];
/** Loaded when needed, or copied by `mote trim`. */
const MODULES = ['threads', 'cache', 'trimmed'];
const WORKERS = ['helper-thread', 'model-thread'];
/** Names that are shortened, since they never leave the bundle that they are in. */
const PRIVATE_PROPERTIES =
  /^(Storage|packedBits|(key)?[eE]lement|kinds|port|plain|partner|window|layouts|mustRepeat|setInput|getOutput|stateInputs|isLent|isFull|holding|advance|choose|feed|collect|describe|session|model|take)$/;

const files = process.argv.slice(2);
const converterVersion = files
  .filter((file) => basename(file) === 'mote-converter.wasm')
  .reduce((hash, file) => hash.update(readFileSync(file)), createHash('sha256'))
  .digest('hex');

/** @type {(name: string, format: 'esm' | 'cjs' | 'iife', isLean?: boolean, hasState?: boolean) => Promise<string>} */
async function bundle(name, format, isLean = false, hasState = true) {
  /** @type {import('esbuild').Plugin} */
  const plugin = {
    name: 'mote',
    setup(builder) {
      builder.onResolve({ filter: /^text:/ }, ({ path }) => ({ path: path.slice('text:'.length), namespace: 'text' }));
      builder.onLoad({ filter: /./, namespace: 'text' }, async ({ path }) => ({
        contents: await bundle(path, 'iife'),
        loader: 'text',
      }));
      builder.onResolve({ filter: /^\.\// }, ({ path, kind }) => {
        if (kind === 'dynamic-import') return { path, external: true };
        if (!ENTRIES.includes(basename(path, '.js'))) return undefined;
        return { path: format === 'cjs' ? path.replace(/js$/, 'cjs') : path, external: true };
      });
    },
  };
  const { outputFiles } = await build({
    entryPoints: [join(web, 'src', `${name}.js`)],
    format,
    bundle: true,
    minify: true,
    // Node.js prints the line that an uncaught error came from.
    lineLimit: 200,
    target: 'es2022',
    write: false,
    plugins: [plugin],
    define: {
      IS_LEAN: String(isLean),
      HAS_STATE: String(hasState),
      CONVERTER_VERSION: JSON.stringify(converterVersion),
      ...(format === 'cjs' && { 'import.meta.url': 'moduleUrl' }),
    },
    mangleProps: PRIVATE_PROPERTIES,
    ...(format === 'cjs' && {
      // This makes the named exports visible to `import`.
      platform: 'node',
      banner: { js: `"use strict";const moduleUrl=require("node:url").pathToFileURL(__filename);` },
    }),
  });
  return outputFiles[0].text;
}

/** @type {(name: string, contents: string) => void} */
const write = (name, contents) => writeFileSync(join(dist, name), contents);

mkdirSync(dist, { recursive: true });
for (const name of readdirSync(dist)) if (/^(mote|spare)-/.test(name)) rmSync(join(dist, name));

for (const name of ENTRIES) {
  write(`${name}.js`, await bundle(name, 'esm'));
  write(`${name}.cjs`, await bundle(name, 'cjs'));
  const declarations = readFileSync(join(web, 'types', `${name}.d.ts`), 'utf8');
  write(`${name}.d.ts`, declarations);
  write(`${name}.d.cts`, declarations.replaceAll(".js';", ".cjs';"));
}
for (const name of MODULES) write(`${name}.js`, await bundle(name, 'esm'));
write('trimmed-lean.js', await bundle('trimmed', 'esm', true));
write('trimmed-stateless.js', await bundle('trimmed', 'esm', true, false));
for (const name of WORKERS) write(`${name}.js`, await bundle(name, 'iife'));

// For the playground.
const boards = join(web, '../embedded/boards');
const sizesOf = (/** @type {string} */ name) => {
  const { flash, ram } = JSON.parse(readFileSync(join(boards, name, 'board.json'), 'utf8'));
  return { name, flash: flash.bytes, ram: ram.bytes };
};
const folders = readdirSync(boards, { withFileTypes: true }).filter((entry) => entry.isDirectory());
write('boards.json', JSON.stringify(folders.map(({ name }) => sizesOf(name))));

for (const file of files) {
  copyFileSync(file, join(dist, basename(file)));
  const spare = /^mote-(simd|converter)\.wasm$/.exec(basename(file))?.[1];
  if (spare) write(`spare-${spare}.js`, `export default "${gzipSync(readFileSync(file)).toString('base64')}";\n`);
}
