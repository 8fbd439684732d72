// The places where the package has to work without configuration. Bundlers are in tests/web/integrations.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { convert } from 'mote-onnx/convert';
import { ISOLATION } from '../../web/playground/server.mjs';
import { needsChromium, needsFirefox, openInFirefox, serve, useChromium } from './support/browser.mjs';
import { ROOT, SHARED_MODELS, demo, needsSharedModels, sharedModelNames } from './support/models.mjs';

const ROUTES = {
  '/index.html': '<!doctype html><title>blank</title>',
  '/everything.html': '<!doctype html><script type="module" src="/pages/everything.js"></script>',
  '/model.mote': await convert(demo),
  '/dist/': `${ROOT}/dist`,
  '/model/': `${ROOT}/examples/model`,
  '/pages/': `${ROOT}/tests/web/pages`,
  '/peer/': `${ROOT}/node_modules/onnxruntime-web/dist`,
  '/shared/': SHARED_MODELS,
};

async function checkEverything(t, open, headers, threads) {
  let report;
  const outcome = new Promise((resolve) => (report = resolve));
  const receive = (request, response) => {
    report(JSON.parse(decodeURIComponent(request.url.split('?')[1])));
    response.end();
  };
  await open(t, `${await serve(t, { ...ROUTES, '/outcome': receive }, headers)}/everything.html`);
  assert.deepEqual(await outcome, { violations: [], here: [1, threads], inWorker: [1, threads], ort: [1, 10] });
}

const limit = { timeout: 120_000 };

describe('Chromium', needsChromium, () => {
  const open = useChromium(['--autoplay-policy=no-user-gesture-required']);

  test('a plain page, where threads quietly fall back to one', limit, (t) => checkEverything(t, open, {}, 1));

  test('an isolated page with a strict content security policy, where they do not', limit, (t) => {
    const policy = { 'content-security-policy': "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'" };
    return checkEverything(t, open, { ...ISOLATION, ...policy }, 2);
  });

  for (const [options, flavour] of [
    [{}, 'relaxed'],
    [{ deterministic: true }, 'simd'],
  ]) {
    test(`a .mote file needs only the module and the ${flavour} runtime`, async (t) => {
      const { page, requests } = await open(t, await serve(t, ROUTES));
      await page.evaluate(
        async (given) => void (await (await import('/dist/index.js')).load('/model.mote', given)),
        options,
      );
      assert.deepEqual(
        requests.filter((path) => path.startsWith('/dist')),
        ['/dist/index.js', `/dist/mote-${flavour}.wasm`],
      );
    });
  }

  test('a Web Worker', limit, async (t) => {
    const { page } = await open(t, await serve(t, ROUTES, ISOLATION));
    const answer = await page.evaluate(() => {
      const worker = new Worker('/pages/in-worker.js', { type: 'module' });
      return new Promise(
        (resolve) => (worker.onmessage = worker.onerror = (event) => resolve(event.data ?? event.message)),
      );
    });
    assert.deepEqual(answer, [1, 2]);
  });

  test('an AudioWorklet', limit, async (t) => {
    const { page } = await open(t, await serve(t, ROUTES));
    const answer = await page.evaluate(async () => {
      const context = new AudioContext();
      await context.audioWorklet.addModule('/pages/in-worklet.js');
      const processorOptions = {
        file: await (await fetch('/model.mote')).arrayBuffer(),
        wasm: await WebAssembly.compileStreaming(fetch('/dist/mote-simd.wasm')),
        image: await (await import('/pages/classify.js')).fetchImage(),
      };
      const node = new AudioWorkletNode(context, 'classify', { processorOptions });
      node.connect(context.destination);
      return new Promise((resolve) => (node.port.onmessage = (event) => resolve(event.data)));
    });
    assert.equal(answer, 'Trouser');
  });

  test('mote-onnx/ort turns images into tensors and back', async (t) => {
    const { page } = await open(t, await serve(t, ROUTES));
    const seen = await page.evaluate(async () => {
      const { Tensor } = await import('/dist/ort.js');
      const image = new ImageData(Uint8ClampedArray.of(255, 0, 51, 255, 0, 102, 255, 255), 2);
      const tensor = await Tensor.fromImage(image);
      const again = await Tensor.fromImage(tensor.toDataURL(), {
        tensorFormat: 'BGR',
        tensorLayout: 'NHWC',
        dataType: 'uint8',
      });
      return [tensor.dims, [...tensor.data], again.dims, [...again.data]];
    });
    assert.deepEqual(seen, [
      [1, 3, 1, 2],
      [1, 0, 0, 0.4, 0.2, 1].map(Math.fround),
      [1, 1, 2, 3],
      [51, 0, 255, 255, 102, 0],
    ]);
  });

  test('mote-onnx/ort gives the tensors and the images that onnxruntime-web does', async (t) => {
    const { page } = await open(t, await serve(t, ROUTES));
    const [ours, theirs] = await page.evaluate(async () => {
      const { imageResults } = await import('/pages/images.js');
      return [
        await imageResults(await import('/dist/ort.js')),
        await imageResults(await import('/peer/ort.wasm.min.mjs')),
      ];
    });
    assert.ok(Object.keys(theirs).length > 40);
    for (const [name, expected] of Object.entries(theirs))
      assert.deepEqual({ [name]: ours[name] }, { [name]: expected });
  });

  test("progress from another origin has the file's size for its total, or none", async (t) => {
    const file = ROUTES['/model.mote'];
    const gzipped = gzipSync(file);
    const allowed = { 'access-control-allow-origin': '*' };
    const compressed = (_, response) =>
      response
        .writeHead(200, { ...allowed, 'content-encoding': 'gzip', 'content-length': gzipped.length })
        .end(gzipped);
    const other = await serve(t, { '/plain': file, '/compressed': compressed }, allowed);
    const { page } = await open(t, await serve(t, ROUTES));
    for (const [path, total] of Object.entries({ '/plain': file.length, '/compressed': 0 })) {
      const seen = await page.evaluate(async (url) => {
        const events = [];
        await (await import('/dist/index.js')).load(url, { onProgress: (event) => events.push(event) });
        return events;
      }, other + path);
      assert.deepEqual(seen.at(-1), { stage: 'read', loaded: file.length, total });
      assert.ok(seen.every((event) => !event.total || event.loaded <= event.total));
    }
  });

  test("a page that has Node.js's modules, as in Electron, is still a page", limit, async (t) => {
    const { page, errors } = await open(t, await serve(t, ROUTES, ISOLATION));
    const threads = await page.evaluate(async () => {
      const getBuiltinModule = (name) => {
        throw new Error(`${name} was asked for`);
      };
      globalThis.process = { type: 'renderer', getBuiltinModule };
      const entries = await Promise.all([import('/dist/index.js'), import('/dist/worker.js')]);
      return Promise.all(entries.map(async ({ load }) => (await load('model.mote', { threads: 2 })).threads));
    });
    assert.deepEqual([threads, errors], [[2, 2], []]);
  });

  test('with cache, a second visit downloads no converter', limit, async (t) => {
    const { page, requests } = await open(t, await serve(t, ROUTES));
    const visit = async (entry) => {
      await page.reload();
      requests.length = 0;
      await page.evaluate(
        async (path) => void (await (await import(path)).load('/model/model.onnx', { cache: true })),
        entry,
      );
      return requests.some((path) => path.includes('convert'));
    };
    assert.deepEqual(
      [await visit('/dist/index.js'), await visit('/dist/index.js'), await visit('/dist/worker.js')],
      [true, false, false],
    );
  });

  test('too many live models are refused with advice, and disposed ones do not count', limit, async (t) => {
    const { page } = await open(t, await serve(t, ROUTES, ISOLATION));
    const { count, code, message } = await page.evaluate(async () => {
      const { load } = await import('/dist/index.js');
      const file = await (await fetch('/model.mote')).arrayBuffer();
      const models = [];
      let refusal;
      while (!refusal && models.length < 2000)
        await load(file).then(
          (model) => models.push(model),
          (error) => (refusal = error),
        );
      // With room for only a few, each new model needs the memory of one that has gone.
      for (const model of models.slice(0, 4)) model.dispose();
      for (let round = 0; round < 12; round++) (await load(file, { threads: 2 })).dispose();
      return { count: models.length, code: refusal?.code, message: refusal?.message };
    });
    t.diagnostic(`${count} models`);
    assert.ok(count >= 100 && code === 'LIMIT_EXCEEDED');
    assert.match(message, /dispose of other models/);
  });

  describe('the shared models, alone and with threads', needsSharedModels, () => {
    for (const name of sharedModelNames) {
      test(name, async (t) => {
        const { page } = await open(t, await serve(t, ROUTES, ISOLATION));
        const sets = readdirSync(`${SHARED_MODELS}/${name}`).filter((entry) => entry.startsWith('test_data_set'));
        const check = async ([folder, setNames, threads]) => {
          const [{ load }, { checkCase }] = await Promise.all([import('/dist/index.js'), import('/pages/cases.js')]);
          const read = async (path) => new Uint8Array(await (await fetch(`${folder}/${path}`)).arrayBuffer());
          return checkCase(await load(`${folder}/model.onnx`, { threads }), setNames, read);
        };
        for (const threads of [1, 2]) assert.ok(await page.evaluate(check, [`/shared/${name}`, sets, threads]));
      });
    }
  });
});

test('Firefox', { ...needsFirefox, ...limit }, (t) => checkEverything(t, openInFirefox, ISOLATION, 2));

test('a host that forbids compiling, given a module', () => {
  const program = `
    import { readFileSync } from 'node:fs';
    import { SourceTextModule, createContext } from 'node:vm';
    const context = createContext({}, { codeGeneration: { strings: false, wasm: false } });
    const mote = new SourceTextModule(readFileSync('dist/index.js', 'utf8'), { context });
    await mote.link(() => {});
    await mote.evaluate();
    const [file, runtime] = [readFileSync(0), readFileSync('dist/mote-simd.wasm')];
    await mote.namespace.load(file, { wasm: runtime }).catch((error) => console.log(error.code));
    const model = await mote.namespace.load(file, { wasm: new WebAssembly.Module(runtime) });
    console.log(model.run({ image: new Float32Array(784) }).probabilities.data.length);`;
  const flags = ['--experimental-vm-modules', '--no-warnings', '--input-type=module'];
  const output = execFileSync(process.execPath, [...flags, '-e', program], { cwd: ROOT, input: ROUTES['/model.mote'] });
  assert.equal(String(output), 'NO_RUNTIME\n10\n');
});
