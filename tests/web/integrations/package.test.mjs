// The packed file, as a user meets it: under Node.js, TypeScript and bundlers with no configuration.
import assert from 'node:assert/strict';
import { cpSync, existsSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import * as esbuild from 'esbuild';
import * as vite from 'vite';
import * as vite7 from 'vite7';
import webpack from 'webpack';
import { ISOLATION } from '../../../web/playground/server.mjs';
import { needs, needsChromium, serve, useChromium } from '../support/browser.mjs';
import { DEMO_PATH, ROOT } from '../support/models.mjs';
import { emptyProject, packedProject } from './project.mjs';

const { folder, run } = packedProject();

test('npx mote converts, runs and trims', () => {
  const mote = (...args) => run('npx', '--no', 'mote', ...args);
  mote('convert', DEMO_PATH, '-o', 'demo.mote');
  assert.match(mote('run', 'demo.mote', `image=${ROOT}/examples/model/sample.npy`), /probabilities/);
  mote('trim', 'demo.mote', '-o', 'small');
  const program = `import('./small/mote.mjs').then(async ({ load }) => console.log((await load('demo.mote')).inputs[0].name))`;
  assert.equal(run(process.execPath, '-e', program), 'image\n');
});

const toolsNode = join(process.env.MOTE_CACHE ?? join(homedir(), '.cache/mote'), 'tools/bin/node');
for (const [name, node] of [
  [`Node.js ${process.version}`, process.execPath],
  ['Node.js 24', toolsNode],
]) {
  test(`require works under ${name}`, needs(existsSync(node), name), () => {
    assert.equal(run(node, 'required.cjs', DEMO_PATH), '1,10\n'.repeat(3));
  });
}

test('the declarations suit strict TypeScript, as a module and through require', () => {
  const flags = ['--noEmit', '--strict', '--module', 'node16', '--target', 'es2022'];
  assert.equal(run(join(ROOT, 'node_modules/.bin/tsc'), ...flags, 'typed.mts', 'typed.cts'), '');
});

test(
  'a git URL installs, by building',
  { skip: !process.env.MOTE_TEST_GIT_INSTALL && 'set MOTE_TEST_GIT_INSTALL=1' },
  () => {
    const project = emptyProject();
    project.run('npm', 'install', '--no-audit', '--no-fund', `git+file://${ROOT}`);
    assert.match(project.run('npx', '--no', 'mote', 'verify', `${ROOT}/examples/model`), /1 passed/);
  },
);

describe('bundlers', needsChromium, () => {
  const open = useChromium();
  const out = join(folder, 'out');
  const entry = join(folder, 'app.js');
  const answersOn = (threads) => [threads, threads, 1].map((count) => ({ best: 1, threads: count }));

  async function check(t, script, threads = 2) {
    t.after(() => rmSync(out, { recursive: true }));
    const routes = { '/': out, '/model/': `${ROOT}/examples/model`, ...(script && { '/index.html': script }) };
    const { page, requests } = await open(t, await serve(t, routes, ISOLATION));
    assert.deepEqual(await page.evaluate(() => globalThis.outcome), answersOn(threads));
    return requests;
  }
  const assertUsesWasmFiles = (requests) => {
    assert.ok(requests.some((path) => path.endsWith('.wasm')));
    assert.deepEqual(
      requests.filter((path) => /spare|\/mote-[a-z]+\.wasm/.test(path)),
      [],
    );
  };

  test('Vite', async (t) => {
    await vite.build({ root: folder, logLevel: 'error', build: { outDir: out } });
    assertUsesWasmFiles(await check(t));
  });

  for (const { createServer, version } of [vite, vite7]) {
    test(`the development server of Vite ${version}`, async (t) => {
      const server = await createServer({
        root: folder,
        publicDir: `${ROOT}/examples`,
        logLevel: 'error',
        optimizeDeps: { force: true },
        server: { host: '127.0.0.1', port: 0, headers: ISOLATION },
      });
      t.after(() => server.close());
      const { page, requests } = await open(t, (await server.listen()).resolvedUrls.local[0]);
      assert.deepEqual(await page.evaluate(() => globalThis.outcome), answersOn(2));
      assert.ok(requests.some((path) => path.endsWith('/mote-relaxed.wasm')));
      assert.deepEqual(
        requests.filter((path) => path.includes('spare')),
        [],
      );
    });
  }

  test('webpack', async (t) => {
    const stats = await promisify(webpack)({ mode: 'production', context: folder, entry, output: { path: out } });
    const { errors, warnings } = stats.toJson();
    assert.deepEqual([...errors, ...warnings.filter(({ message }) => !/size limit|performance/.test(message))], []);
    assertUsesWasmFiles(await check(t, '<script src="main.js"></script>'));
  });

  for (const options of [{ format: 'iife' }, { format: 'esm', splitting: true }]) {
    test(`esbuild, which copies no files (${options.format})`, async (t) => {
      await esbuild.build({ entryPoints: [entry], outdir: out, bundle: true, logLevel: 'error', ...options });
      // The spare runtime has no threads.
      await check(t, `<script src="app.js" ${options.splitting ? 'type="module"' : ''}></script>`, 1);
    });
  }

  test('esbuild, with the wasm files copied beside the bundle', async (t) => {
    await esbuild.build({ entryPoints: [entry], outdir: out, bundle: true, format: 'esm', splitting: true });
    const filter = (path) => /(dist|\.wasm)$/.test(path);
    cpSync(join(folder, 'node_modules/mote-onnx/dist'), out, { recursive: true, filter });
    await check(t, '<script src="app.js" type="module"></script>');
  });
});
