// A small static file server, for this machine only.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join, sep } from 'node:path';

/** @type {Record<string, string>} */
const TYPES = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
};

/** These let a page have threads, and a finer clock. */
export const ISOLATION = {
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-embedder-policy': 'require-corp',
};

/**
 * By URL path: for one that ends in a slash, a folder; for any other, its contents, or a handler.
 * @typedef {Record<string, string | Uint8Array | import('node:http').RequestListener>} Routes
 */

/** @type {(location: string) => import('node:http').RequestListener} */
export const redirectTo = (location) => (_, response) => response.writeHead(302, { location }).end();

/** @type {(routes: Routes, path: string) => Promise<Routes[string]>} */
async function find(routes, path) {
  if (Object.hasOwn(routes, path)) return routes[path];
  const [prefix] = Object.keys(routes)
    .filter((route) => route.endsWith('/') && path.startsWith(route))
    .sort((a, b) => b.length - a.length);
  const folder = join(String(routes[prefix]), sep);
  const file = join(folder, path.slice(prefix?.length));
  if (!prefix || !file.startsWith(folder)) throw new Error('not served');
  return readFile(file);
}

/**
 * @param {Routes} routes
 * @param {{ port?: number, headers?: Record<string, string> }} options
 */
export async function serveFiles(routes, { port = 0, headers = {} } = {}) {
  const server = createServer(async (request, response) => {
    try {
      const { pathname, search } = new URL(request.url ?? '/', 'http://localhost');
      const path = decodeURIComponent(pathname).replace(/\/$/, '/index.html');
      // A folder's page finds its files only from an address that ends in a slash.
      const found = await find(routes, path).catch(async () => {
        await find(routes, `${path}/index.html`);
        return redirectTo(`${pathname}/${search}`);
      });
      if (typeof found === 'function') return found(request, response);
      const type = TYPES[extname(path)] ?? 'application/octet-stream';
      response.writeHead(200, { 'content-type': type, 'content-length': Buffer.byteLength(found), ...headers });
      response.end(found);
    } catch {
      response.writeHead(404, headers).end('Not found');
    }
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const address = /** @type {import('node:net').AddressInfo} */ (server.address());
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { origin: `http://127.0.0.1:${address.port}`, close };
}
