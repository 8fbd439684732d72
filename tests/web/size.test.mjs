// Download sizes, of the whole runtime and of what `mote trim` writes.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { load } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import { checkCase } from './pages/cases.js';
import {
  DEMO_PATH,
  ROOT,
  SHARED_MODELS,
  accumulator,
  counter,
  demo,
  demoInputs,
  needsSharedModels,
  tensor,
} from './support/models.mjs';

const scratch = mkdtempSync(join(tmpdir(), 'mote trim é'));
after(() => rmSync(scratch, { recursive: true }));

const mote = (...args) => spawnSync(process.execPath, [join(ROOT, 'cli/mote.mjs'), ...args], { encoding: 'utf8' });

async function trim(name, ...args) {
  const folder = join(scratch, name);
  const { status, stderr } = mote('trim', ...args, '-o', folder);
  assert.equal(status, 0, stderr);
  return { folder, ...(await import(pathToFileURL(join(folder, 'mote.mjs')))) };
}

function checkSize(t, folder, names, limit) {
  const size = names.reduce((sum, name) => sum + gzipSync(readFileSync(join(folder, name))).length, 0);
  t.diagnostic(`${size} bytes gzipped`);
  assert.ok(size <= limit, `${size} bytes gzipped, over ${limit}`);
}

test('the complete SIMD runtime is at most 135 KB', (t) => {
  checkSize(t, join(ROOT, 'dist'), ['index.js', 'mote-simd.wasm'], 135_000);
});

test('a trimmed runtime gives the same bits in each flavour, and names the kernels that another model lacks', async () => {
  const file = await convert(demo);
  const expected = (await load(file, { deterministic: true })).run(demoInputs);
  const trimmed = await trim('demo', DEMO_PATH, '--flavours', 'simd,scalar,simd-threads');
  for (const options of [{}, { threads: 2 }, { wasm: join(trimmed.folder, 'mote-scalar.wasm') }]) {
    const model = await trimmed.load(file, { ...options, deterministic: true });
    assert.deepEqual([model.run(demoInputs), model.threads], [expected, options.threads ?? 1]);
    model.dispose();
  }
  await assert.rejects(trimmed.load(await convert(counter)), { code: 'MISSING_KERNEL', message: /add_i64/ });

  const model = await load(file, { wasm: join(trimmed.folder, 'mote-simd.wasm') });
  assert.throws(() => model.trace(demoInputs), { code: 'UNSUPPORTED' });
  assert.deepEqual(model.run(demoInputs), expected);
});

test('a trimmed runtime keeps state if its models could have any, and otherwise says that it cannot', async () => {
  const path = join(scratch, 'accumulator.mote');
  writeFileSync(path, await convert(accumulator));
  const model = await (await trim('stateful', path)).load(path, { state: { next: 'total' } });
  const add = () => model.run({ x: tensor([2]) }).y.data[0];
  assert.deepEqual([add(), add(), model.reset(), add()], [-2, -4, undefined, -2]);

  for (const flavours of ['simd', 'simd,scalar']) {
    const stateless = await trim(`stateless ${flavours}`, DEMO_PATH, '--flavours', flavours);
    const file = await convert(demo);
    (await stateless.load(file)).reset();
    await assert.rejects(stateless.load(file, { state: { probabilities: 'image' } }), { code: 'MISSING_KERNEL' });
  }
});

test('trim refuses bad input, and writes nothing', () => {
  const folder = join(scratch, 'refused');
  for (const [args, status, message] of [
    [['-o', folder], 2, /MODEL/],
    [[DEMO_PATH], 2, /-o/],
    [[DEMO_PATH, '-o', folder, '--flavours', 'mint'], 2, /mint/],
    [['absent.mote', '-o', folder], 1, /absent\.mote/],
    [[join(ROOT, 'package.json'), '-o', folder], 1, /package\.json/],
  ]) {
    const result = mote('trim', ...args);
    assert.equal(result.status, status);
    assert.match(result.stderr, message);
  }
  assert.ok(!existsSync(folder));
});

for (const [name, limit] of Object.entries({ mnist: 26_000, silero_vad: 45_000, yunet: 45_000 })) {
  test(`the runtime trimmed for ${name} is right, and at most ${limit / 1000} KB`, needsSharedModels, async (t) => {
    const read = (path) => readFile(join(SHARED_MODELS, name, path));
    const trimmed = await trim(name, join(SHARED_MODELS, name, 'model.onnx'));
    const model = await trimmed.load(await convert(await read('model.onnx')));
    assert.ok(await checkCase(model, ['test_data_set_0', 'test_data_set_1'], read));
    checkSize(t, trimmed.folder, readdirSync(trimmed.folder), limit);
  });
}
