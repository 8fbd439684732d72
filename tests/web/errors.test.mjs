// What users see when they get something wrong.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { load } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import { InferenceSession, Tensor } from 'mote-onnx/ort';
import { load as loadInWorker } from 'mote-onnx/worker';
import { serveFiles } from '../../web/playground/server.mjs';
import { ROOT, arithmetic, tensor } from './support/models.mjs';

const file = await convert(arithmetic);
const inputs = { a: tensor([1, 2], [1, 2]), b: tensor([3, 4]) };

function detached() {
  const array = new Float32Array(2);
  structuredClone(array, { transfer: [array.buffer] });
  return array;
}

test('whatever is given for any argument or option, an error is a MoteError', async (t) => {
  t.mock.method(console, 'warn', () => {});
  const [model, inWorker, session] = await Promise.all([load(file), loadInWorker(file), InferenceSession.create(file)]);
  const calls = [
    (odd) => load(odd),
    (odd) => load(file, odd),
    (odd) => convert(odd),
    (odd) => convert(arithmetic, odd),
    ...'threads wasm externalData maxMemory state cache onProgress signal'.split(' ').map(
      (key) => (odd) =>
        // A folder by that name would be made.
        load(arithmetic, { [key]: key === 'cache' && typeof odd === 'string' ? false : odd }),
    ),
    ...'externalData shapes dims values outputs last state weights calibrate io maxError keepFloat onReport onProgress'
      .split(' ')
      .map((key) => (odd) => convert(arithmetic, { [key]: odd })),
    (odd) => convert(arithmetic, { calibrate: [{ a: odd }], shapes: { a: [1, 2] } }),
    (odd) => model.view(odd),
    (odd) => model.view('a', odd),
    ...[model, inWorker, session].flatMap((runner) => [
      (odd) => runner.run(odd),
      (odd) => runner.run(inputs, odd),
      (odd) => runner.run(inputs, { outputs: odd, ...(runner === inWorker && { signal: odd }) }),
      (odd) => runner.run({ ...inputs, b: odd }),
      (odd) => runner.run({ ...inputs, b: { ...inputs.b, dims: odd } }),
      (odd) => runner.run({ ...inputs, b: { ...inputs.b, type: odd } }),
    ]),
    (odd) => InferenceSession.create(odd),
    (odd) => InferenceSession.create(file, { externalData: odd, freeDimensionOverrides: odd }),
    (odd) => new Tensor(odd),
    (odd) => new Tensor('int64', [odd]),
    (odd) => new Tensor('float32', [1], odd),
  ];
  for (const call of calls) {
    for (const odd of [null, 1.5, 7n, 'text', Symbol('odd'), {}, [null], Object.create(null), () => {}, detached()]) {
      await (async () => call(odd))().catch((error) => {
        assert.ok(error.name === 'MoteError' && error.code, `${call}, given ${typeof odd}: ${error.stack}`);
      });
    }
  }
  inWorker.dispose();
});

test('a failed fetch says why', async () => {
  const { origin, close } = await serveFiles({ '/cut': (request) => request.socket.destroy() });
  await assert.rejects(load(`${origin}/cut`), { code: 'READ_FAILED', message: /cut: fetch failed: .*closed/ });
  close();
});

test('an uncaught error is a few short lines', () => {
  for (const entry of ['mote-onnx', 'mote-onnx/worker']) {
    const program = `await (await import('${entry}')).load('absent.mote')`;
    const { stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program], {
      cwd: ROOT,
      encoding: 'utf8',
    });
    assert.match(stderr, /MoteError\]?: cannot read absent\.mote/);
    assert.ok(stderr.length < 2500, stderr);
  }
});

test('a misspelt option is ignored, with one warning that names the nearest', async (t) => {
  const warn = t.mock.method(console, 'warn', () => {});
  const model = await load(file, { maxMemmory: 1, thread: 2 });
  for (let run = 0; run < 2; run++) model.run(inputs, { output: ['sum'] });
  await convert(arithmetic, { weigths: 'f16' });
  const inWorker = await loadInWorker(file, { on_progress() {} });
  await inWorker.run(inputs, { singal: 1 });
  inWorker.dispose();
  await InferenceSession.create(file, { externaldata: [], executionProviders: ['wasm'], extra: {} });
  assert.deepEqual(
    warn.mock.calls.map(({ arguments: [message] }) => message.match(/"\w+"/g).join(' ')),
    [
      '"maxMemmory" "maxMemory"',
      '"thread" "threads"',
      '"output" "outputs"',
      '"weigths" "weights"',
      '"on_progress" "onProgress"',
      '"singal" "signal"',
      '"externaldata" "externalData"',
    ],
  );
});
