import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { load } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import { load as loadInWorker } from 'mote-onnx/worker';
import { serve } from './support/browser.mjs';
import {
  DEMO_PATH,
  ROOT,
  accumulator,
  argmax,
  arithmetic,
  convolutions,
  demo,
  demoInputs,
  randomTensor,
  tensor,
} from './support/models.mjs';
import { bytesOf, floats, node, onnxModel } from './support/onnx.mjs';

const converted = await convert(demo);
const classify = async (...args) => argmax((await load(...args)).run(demoInputs).probabilities);
const wasm = (flavour) => `${ROOT}/dist/mote-${flavour}.wasm`;

describe('load', () => {
  test('takes every kind of source', async (t) => {
    const origin = await serve(t, { '/model.mote': converted });
    const unaligned = Uint8Array.of(0, ...converted).subarray(1);
    const byteByByte = ReadableStream.from([
      ...[...converted.subarray(0, 9)].map((byte) => Uint8Array.of(byte)),
      converted.subarray(9),
    ]);
    for (const source of [
      DEMO_PATH,
      pathToFileURL(DEMO_PATH),
      demo,
      unaligned,
      converted.buffer,
      new Blob([converted]),
      new Response(byteByByte),
      `${origin}/model.mote`,
    ]) {
      assert.equal(await classify(source), 1);
    }
  });

  test('names what it cannot read', async (t) => {
    const origin = await serve(t, { '/page.onnx': '<!DOCTYPE html><html><body>Sign in</body></html>' });
    await assert.rejects(load('no such file.mote'), { code: 'READ_FAILED', message: /no such file\.mote/ });
    await assert.rejects(load(`${origin}/gone.mote`), { code: 'READ_FAILED', message: /gone\.mote.*404/ });
    await assert.rejects(load(42), { code: 'READ_FAILED', message: /Number/ });
    await assert.rejects(load(`${origin}/page.onnx`), { code: 'INVALID_MODEL', message: /HTML/ });
    await assert.rejects(load(new Uint8Array()), { code: 'INVALID_MODEL', message: /empty/ });
    await assert.rejects(load(converted.subarray(0, 1000)), { code: 'INVALID_MODEL' });
  });

  test('refuses a wrong option', async () => {
    for (const options of [
      { threads: 0 },
      { threads: '2' },
      { seed: -1 },
      { maxMemory: NaN },
      { maxLoopIterations: 1.5 },
    ]) {
      await assert.rejects(load(converted, options), {
        code: 'INVALID_OPTION',
        message: new RegExp(Object.keys(options)[0]),
      });
    }
  });

  test('reports progress, and can be aborted part way', async (t) => {
    const stall = (_, response) => response.writeHead(200, { 'content-length': 1000 }).write(new Uint8Array(100));
    const origin = await serve(t, { '/whole': converted, '/stalled': stall });
    const seen = [];
    await load(`${origin}/whole`, { onProgress: (progress) => seen.push(progress) });
    assert.deepEqual(seen.at(-1), { stage: 'read', loaded: converted.length, total: converted.length });

    for (const source of [`${origin}/stalled`, await fetch(`${origin}/stalled`)]) {
      const controller = new AbortController();
      const onProgress = () => setTimeout(() => controller.abort());
      await assert.rejects(load(source, { signal: controller.signal, onProgress }), { name: 'AbortError' });
    }
    await assert.rejects(load(converted, { signal: AbortSignal.abort() }), { name: 'AbortError' });
  });

  test('gives the same bits on the scalar and SIMD runtimes', async () => {
    const inputs = { x: randomTensor([1, 8, 9, 11]) };
    const run = async (source) => (await load(convolutions, { wasm: source, deterministic: true })).run(inputs);
    assert.deepEqual(await run(wasm('scalar')), await run(new WebAssembly.Module(readFileSync(wasm('simd')))));
  });

  test('refuses wasm that is not its runtime', async () => {
    const empty = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0);
    for (const source of [empty, demo, wasm('converter'), wasm('missing')]) {
      await assert.rejects(load(converted, { wasm: source }), { code: 'NO_RUNTIME' });
    }
  });

  test('holds no piece of a file once the next has come', async () => {
    const recycled = new Uint8Array(1000);
    const pieces = () => {
      let at = 0;
      const pull = (controller) => {
        const piece = converted.subarray(at, (at += recycled.length));
        recycled.set(piece);
        return piece.length ? controller.enqueue(recycled.subarray(0, piece.length)) : controller.close();
      };
      return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }));
    };
    assert.equal(await classify(pieces()), 1);
    const model = await loadInWorker(pieces());
    assert.equal(argmax((await model.run(demoInputs)).probabilities), 1);
    model.dispose();
  });

  test('keeps a converted model, by its content, and converts again if that is damaged or cannot be kept', async (t) => {
    const cache = mkdtempSync(join(tmpdir(), 'mote cache '));
    t.after(() => rmSync(cache, { recursive: true }));
    const { instantiate } = WebAssembly;
    let conversions = 0;
    t.mock.method(WebAssembly, 'instantiate', (module, imports) => {
      if (imports.host) conversions++;
      return instantiate(module, imports);
    });
    const check = async (expected, source = demo, options = { cache }) =>
      assert.deepEqual([await classify(source, options), conversions], [1, expected]);
    await check(1);
    await check(1, DEMO_PATH);
    const entry = join(cache, readdirSync(cache)[0]);
    const bytes = readFileSync(entry);
    bytes[bytes.length >> 1] ^= 1;
    writeFileSync(entry, bytes);
    await check(2);
    await check(2);
    await check(3, demo, { cache: entry });

    await load(accumulator, { cache });
    assert.deepEqual(
      Object.keys((await load(accumulator, { cache, state: { next: 'total' } })).run({ x: tensor([1]) })),
      ['y'],
    );
    (await loadInWorker(arithmetic, { cache })).dispose();
    await load(arithmetic, { cache });
    assert.deepEqual([readdirSync(cache).length, conversions], [4, 5]);
  });

  test('works through require', async () => {
    const require = createRequire(import.meta.url);
    const model = await require('mote-onnx').load(await require('mote-onnx/convert').convert(demo));
    assert.equal(argmax(model.run(demoInputs).probabilities), 1);
  });
});

describe('convert', () => {
  test('is reproducible', async () => assert.deepEqual(await convert(DEMO_PATH), converted));

  test('fixes shapes and dimensions', async () => {
    for (const options of [{ shapes: { a: [3, 2] } }, { dims: { rows: 3 } }]) {
      assert.deepEqual((await load(await convert(arithmetic, options))).outputs[0].dims, [3, 2]);
    }
  });

  test('leaves a size open', async () => {
    const nodes = [node('Neg', ['x'], ['y'])];
    const onnx = onnxModel({ inputs: { x: floats('n', 'm') }, nodes, outputs: { y: floats('n', 'm') } });
    const [open, fixed] = (await load(await convert(onnx, { shapes: { x: [null, 3] } }))).inputs[0].dims;
    assert.deepEqual([typeof open === 'number', fixed], [false, 3]);
  });

  test('fixes values, and keeps chosen outputs and their last index', async () => {
    for (const b of [5, 5n, [5, 5], Float32Array.of(5, 5), tensor([5, 5])]) {
      const options = { values: { b }, outputs: ['product'], last: { product: 0 } };
      const model = await load(await convert(arithmetic, options));
      assert.deepEqual(model.run({ a: tensor([1, 2, 3, 4], [2, 2]) }), { product: tensor([15, 20], [1, 2]) });
    }
  });

  test('refuses a model past the limit before reading it', async () => {
    const huge = { size: 1950 * 2 ** 20, arrayBuffer() {}, stream: () => new ReadableStream() };
    const refusal = { code: 'LIMIT_EXCEEDED', message: /1900 MiB/ };
    await assert.rejects(convert(huge), refusal);
    await assert.rejects(convert(arithmetic, { externalData: { 'weights.bin': huge } }), refusal);
    await assert.rejects(load(arithmetic, { externalData: { 'weights.bin': huge } }), refusal);
  });

  test('reads external data, or names the file that it lacks', async () => {
    const onnx = onnxModel({
      inputs: { x: floats(2) },
      constants: { w: { type: 'float32', dims: [2], location: 'data/weights.bin' } },
      nodes: [node('Add', ['x', 'w'], ['y'])],
      outputs: { y: floats(2) },
    });
    const externalData = { 'data/weights.bin': new Blob([bytesOf(Float32Array.of(5, 6))]) };
    assert.deepEqual((await load(onnx, { externalData })).run({ x: tensor([1, 2]) }).y, tensor([6, 8]));
    await assert.rejects(convert(onnx), { code: 'INVALID_MODEL', message: /data\/weights\.bin/ });
  });

  test('names an unsupported operator', async () => {
    const onnx = onnxModel({
      inputs: { x: floats(1) },
      nodes: [node('Imagined', ['x'], ['y'])],
      outputs: { y: floats(1) },
    });
    await assert.rejects(convert(onnx), { code: 'UNSUPPORTED', message: /Imagined/ });
  });

  test('refuses a wrong option', async () => {
    for (const options of [
      { weights: 'int3' },
      { io: 'int4' },
      { dims: { rows: -1 } },
      { shapes: { a: 3 } },
      { shapes: { nothing: [1] } },
      { values: { nothing: 1 } },
      { values: { b: [1, 2, 3] } },
      { outputs: 'sum' },
      { last: { sum: 0.5 } },
      { maxError: 'small' },
      { calibrate: 5 },
    ]) {
      await assert.rejects(convert(arithmetic, options), { code: 'INVALID_OPTION' });
    }
  });

  test('makes weights smaller', async () => {
    for (const weights of ['f16', 'bf16', 'int8', 'int4']) {
      const small = await convert(demo, { weights });
      assert.ok(small.length < 0.6 * converted.length, `${weights}: ${small.length} bytes`);
      assert.equal(await classify(small), 1);
    }
  });

  test('calibrates, and reports the cost', async () => {
    let report;
    const calibrate = [demoInputs, { image: demoInputs.image.data }];
    assert.equal(await classify(await convert(demo, { calibrate, onReport: (given) => (report = given) })), 1);
    assert.deepEqual(
      report.outputs.map(({ name }) => name),
      ['probabilities'],
    );
    assert.ok(report.layers[0].error > 0 && report.outputs[0].error < 0.1);

    const [input] = (await load(await convert(demo, { calibrate, io: 'int8' }))).inputs;
    assert.deepEqual([input.type, input.zeroPoint], ['int8', -128]);
    assert.ok(Math.abs(input.scale * 255 - 1) < 0.1);
    await assert.rejects(convert(demo, { calibrate: [{ image: new Float32Array(5) }] }), { code: 'INVALID_INPUT' });
  });
});
