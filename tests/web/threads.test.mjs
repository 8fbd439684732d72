import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { load } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import { load as loadInWorker } from 'mote-onnx/worker';
import {
  DEMO_PATH,
  ROOT,
  accumulator,
  arithmetic,
  convolutions,
  counter,
  int64,
  randomTensor,
  tensor,
} from './support/models.mjs';

const file = await convert(convolutions);
const single = await load(file, { deterministic: true });

describe('threads', () => {
  for (const threads of [2, 3]) {
    test(`${threads} give the bits that 1 does, as shapes change and helpers sleep`, async () => {
      const model = await load(file, { threads, deterministic: true });
      assert.equal(model.threads, threads);
      for (const size of [3, 40, 17, 150, 40]) {
        const inputs = { x: randomTensor([1, 8, size, size + 1], size) };
        const expected = single.run(inputs);
        for (let run = 0; run < 5; run++) assert.deepEqual(model.run(inputs), expected);
        await sleep(5);
      }
      model.dispose();
    });
  }

  test('fall back to one, given a runtime without them', async () => {
    assert.equal((await load(file, { threads: 4, wasm: `${ROOT}/dist/mote-simd.wasm` })).threads, 1);
  });
});

test('neither helpers nor an idle worker keep Node.js alive', () => {
  const program = `
    const inputs = { image: new Float32Array(784) };
    for (const entry of ['mote-onnx', 'mote-onnx/worker']) {
      const model = await (await import(entry)).load(process.argv[1], { threads: 2 });
      console.log(model.threads, (await model.run(inputs)).probabilities.data.length);
    }`;
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', program, DEMO_PATH], {
    cwd: ROOT,
    timeout: 60_000,
  });
  assert.equal(String(output), '2 10\n2 10\n');
});

describe('mote-onnx/worker', () => {
  test('is the same model', async () => {
    const model = await loadInWorker(file, { deterministic: true, threads: 2 });
    assert.deepEqual([model.inputs, model.outputs], [single.inputs, single.outputs]);
    const inputs = { x: randomTensor([1, 8, 30, 30]) };
    assert.deepEqual(await model.run(inputs), single.run(inputs));
    model.dispose();
  });

  test('keeps calls in order, and state between them', async () => {
    const model = await loadInWorker(accumulator, { state: { next: 'total' } });
    const add = async (value) => (await model.run({ x: tensor([value]) }, { outputs: ['next'] })).next.data[0];
    assert.deepEqual(await Promise.all([add(1), add(2), model.reset(), add(4)]), [1, 3, undefined, 4]);
    model.dispose();
  });

  test("is sent only an array's own bytes, as they were at the call", async (t) => {
    const model = await loadInWorker(accumulator);
    const { postMessage } = Worker.prototype;
    const sent = [];
    const post = t.mock.method(Worker.prototype, 'postMessage', function (message, ...rest) {
      sent.push(...Object.values(message.inputs).map((value) => (value.data ?? value).buffer.byteLength));
      return postMessage.call(this, message, ...rest);
    });
    const [x, total] = [ArrayBuffer, SharedArrayBuffer].map((Kind) => new Float32Array(new Kind(1e6), 400, 2).fill(1));
    const result = model.run({ x, total: { data: total, dims: [2] } });
    total.fill(5);
    assert.deepEqual([(await result).next, sent, x.length], [tensor([2, 2]), [8, 8], 2]);
    post.mock.restore();
    model.dispose();
  });

  test('rejects an aborted run at once, while another is ahead of it', { timeout: 60_000 }, async () => {
    const model = await loadInWorker(counter, { maxLoopIterations: 2 ** 32 - 1 });
    const count = (times, signal) => model.run({ count: int64(times), x: tensor([0]) }, { signal });
    const [first, second] = [new AbortController(), new AbortController()];
    const runs = [count(4e9, first.signal), count(1, second.signal), count(2)];
    second.abort();
    await assert.rejects(runs[1], { name: 'AbortError' });
    first.abort();
    await assert.rejects(runs[0], { name: 'AbortError' });
    assert.deepEqual((await runs[2]).y, tensor([2]));
    model.dispose();
  });

  test('passes errors on', async () => {
    await assert.rejects(loadInWorker(new Uint8Array(20)), { code: 'INVALID_MODEL' });
    await assert.rejects(loadInWorker(file, { signal: AbortSignal.abort() }), { name: 'AbortError' });
    const model = await loadInWorker(arithmetic);
    await assert.rejects(model.run({ c: tensor([1]) }), { name: 'MoteError', code: 'INVALID_INPUT', message: /"c"/ });
    await assert.rejects(model.run({ a: () => {} }), { code: 'INVALID_INPUT' });
    model.dispose();
  });

  test('cancels a run, begun or waiting, and is disposed of during one', { timeout: 60_000 }, async () => {
    const model = await loadInWorker(counter, { maxLoopIterations: 2 ** 32 - 1 });
    const count = (times, signal) => model.run({ count: int64(times), x: tensor([0]) }, { signal });
    const signal = AbortSignal.timeout(50);
    await Promise.all(
      [count(4e9, signal), count(4e9, signal)].map((run) => assert.rejects(run, { name: 'TimeoutError' })),
    );
    assert.deepEqual((await count(3)).y, tensor([3]));

    const endless = count(4e9);
    model.dispose();
    await assert.rejects(endless, { code: 'DISPOSED' });
    await assert.rejects(count(1), { code: 'DISPOSED' });
  });
});
