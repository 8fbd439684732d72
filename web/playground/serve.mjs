// usage: npm run playground [-- PORT]
// The pages are static files, so any server at the root of the checkout does as well.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ISOLATION, redirectTo, serveFiles } from './server.mjs';

const root = join(import.meta.dirname, '../..');
if (!existsSync(join(root, 'dist/mote-converter.wasm'))) {
  console.error('The package has not been built. Run scripts/build first.');
  process.exit(1);
}

/** @type {import('./server.mjs').Routes} */
const routes = { '/index.html': redirectTo('/web/playground/') };
for (const folder of [
  '/dist/',
  '/examples/',
  '/web/playground/',
  '/web/src/',
  '/node_modules/@huggingface/tokenizers/',
])
  routes[folder] = join(root, folder);

try {
  const { origin } = await serveFiles(routes, { port: Number(process.argv[2] ?? 8080), headers: ISOLATION });
  console.log(`Playground: ${origin}/web/playground/`);
  for (const name of ['demo', 'chat', 'transcribe']) console.log(`Example:    ${origin}/examples/${name}/`);
} catch (/** @type {any} */ error) {
  console.error(`Cannot serve: ${error.message}\nChoose a port with: npm run playground -- PORT`);
  process.exit(1);
}
