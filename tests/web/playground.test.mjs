// The playground, served as `npm run playground` serves it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { convert } from 'mote-onnx/convert';
import { labelsFor } from '../../web/playground/labels.js';
import { wordsOf } from '../../web/playground/values.js';
import { needsChromium, useChromium } from './support/browser.mjs';
import { ROOT, demo, int64, tensor } from './support/models.mjs';
import { bytesOf, floats, node, onnxModel, tensorType } from './support/onnx.mjs';
import { PHONE, fitsWidth, shows, usePages } from './support/pages.mjs';

test('labels are read as exporters write them', () => {
  const forms = [
    '["a b", "it\'s"]',
    '{"0": "a b", "1": "it\'s"}',
    `{0: 'a b', 1: "it's"}`,
    "a b, it's",
    "a b\r\nit's\n",
  ];
  for (const names of forms) assert.deepEqual(labelsFor({ Names: names }, 2), ['a b', "it's"], names);
  assert.equal(labelsFor({ labels: forms[0] }, 3), undefined);
});

test('typed numbers may have any usual separator, but not a decimal comma', () => {
  const port = { name: 'x', type: 'float32' };
  for (const text of ['1,2,-3', '1, 2, −3', '[[1 2\n -3]]', '1;2;-3\r\n', '1\t2\t-3', '1,2\n-3']) {
    assert.deepEqual(wordsOf(port, text), ['1', '2', '-3'], text);
  }
  for (const text of ['1,5; 2,5', '1,5\t2,5']) assert.throws(() => wordsOf(port, text), /decimal/);
});

/** y = op(x). */
const oneNode = (op, type, rest = {}) =>
  onnxModel({ inputs: { x: type }, nodes: [node(op, ['x'], ['y'])], outputs: { y: type }, ...rest });

describe('the playground', needsChromium, () => {
  const open = useChromium();
  const pages = usePages();
  let folder;
  before(() => {
    folder = mkdtempSync(join(tmpdir(), 'mote-playground-'));
    execFileSync('python', [join(import.meta.dirname, 'support/user_files.py'), folder]);
  });
  after(() => rmSync(folder, { recursive: true }));

  const settled = (page) => page.locator('#cancel').waitFor({ state: 'hidden' });
  const upload = (page, files) =>
    page.setInputFiles(
      '#files',
      Object.entries(files).map(([name, bytes]) => ({
        name,
        mimeType: 'application/octet-stream',
        buffer: Buffer.from(bytes),
      })),
    );
  const give = (page, name) => page.setInputFiles('#files', join(folder, name));
  const showsValues = (page, text) => page.locator('#outputs pre', { hasText: text }).waitFor({ state: 'attached' });

  async function withModel(t, bytes, options) {
    const { page, errors } = await open(t, pages.origin, options);
    t.after(() => assert.deepEqual(errors, []));
    await upload(page, { 'model.onnx': bytes });
    await page.locator('#trace, #error').locator('visible=true').waitFor();
    return page;
  }
  async function runWith(page, label, text) {
    await page.getByLabel(label).fill(text);
    await page.click('#run');
  }
  async function downloaded(page, target) {
    const [download] = await Promise.all([page.waitForEvent('download'), target.click()]);
    return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
  }

  test('opens without the last slash, and converts, measures and offers the demo model', async (t) => {
    const { page, errors } = await open(t, `${pages.origin}/web/playground`, PHONE);
    await page.click('#example');
    await shows(page, '#trace', 'No node');
    await shows(page, '#inputs', '1 × 1 × 28 × 28');
    await shows(page, '#outputs .bars', /(Shirt|Bag|Pullover|Coat).*%/);
    await shows(page, '#slowest', 'Conv');
    await shows(page, '#boards', 'mps2-an386 fits');
    assert.ok((await page.locator('#chart div').count()) >= 5);
    const { name, bytes } = await downloaded(page, page.locator('#download'));
    assert.deepEqual([name, bytes.equals(await convert(demo))], ['fashion.mote', true]);

    await page.selectOption('#weights', 'int4');
    await shows(page, '.drift', /moved it by [\d.]+%/);
    assert.deepEqual([errors, await fitsWidth(page)], [[], true]);
  });

  test('explains a bad file, takes shapes, finds a NaN and keeps names as text', async (t) => {
    const page = await withModel(t, '<!DOCTYPE html><html></html>');
    await shows(page, '#error', 'HTML');
    const y = '<i>y</i>';
    const root = onnxModel({
      inputs: { x: floats('n') },
      nodes: [node('Sqrt', ['x'], [y])],
      outputs: { [y]: floats('n') },
    });
    await upload(page, { 'root.onnx': root });
    await shows(page, '#trace', 'No node');
    await page.getByLabel('x: n').fill('500');
    await page.selectOption('#fill', 'random, −1 to 1');
    await shows(page, '#trace', `NaN first appears in node "make_${y}" (Sqrt)`);
    await shows(page, '#outputs', '500');
    assert.equal(await page.locator('i').count(), 0);
  });

  test('takes arrays, shows integers exactly, and gives outputs back as NumPy files', async (t) => {
    const ports = { x: floats('rows', 3), n: tensorType('int64', [1]) };
    const nodes = [node('Identity', ['x'], ['y']), node('Identity', ['n'], ['m'])];
    const page = await withModel(t, onnxModel({ inputs: ports, nodes, outputs: { y: ports.x, m: ports.n } }));
    await give(page, 'doubles.npy');
    await showsValues(page, /1.5, 2.5, 3.5\n4.5/);
    const { bytes } = await downloaded(page, page.getByLabel('Download y.npy'));
    assert.deepEqual(bytes.subarray(-24), bytesOf(Float32Array.of(1.5, 2.5, 3.5, 4.5, 5.5, 6.5)));
    await give(page, 'both.npz');
    await showsValues(page, '9007199254740993');
    await showsValues(page, '7, 7, 7');
    await give(page, 'n.pb');
    await showsValues(page, '-5');
    await page.getByLabel('x: choose a file').setInputFiles(join(folder, 'wrong.npy'));
    await shows(page, '#error', 'must be [rows, 3], but wrong.npy has the shape [2, 4]');
    assert.ok(await page.isVisible('#model'));
  });

  test('takes a picture in either order of colours, and draws one', async (t) => {
    const page = await withModel(t, oneNode('Identity', floats(1, 'height', 'width', 3)));
    await give(page, 'colour.png');
    await shows(page, '#outputs', '1 × 32 × 64 × 3');
    await showsValues(page, /^1, 0, 0.2\n/);
    const firstPixel = (canvas) => [...canvas.getContext('2d').getImageData(0, 0, 1, 1).data];
    assert.deepEqual(await page.locator('#outputs canvas').evaluate(firstPixel), [255, 0, 51, 255]);
    await page.getByLabel('Colours').selectOption('BGR');
    await page.getByRole('combobox', { name: 'Values' }).selectOption('−1 to 1');
    await showsValues(page, /^-0.6, -1, 1\n/);
  });

  test('takes a sound, as the mean of its channels', async (t) => {
    const page = await withModel(t, oneNode('Identity', floats(1, 'samples')));
    await give(page, 'tone.wav');
    await shows(page, '#outputs', '1 × 800');
    await showsValues(page, /^0.25\d*, 0.25/);
  });

  test('refuses what an input cannot hold, and sizes that are too large', async (t) => {
    const page = await withModel(t, oneNode('Identity', tensorType('uint8', ['n'])), PHONE);
    for (const text of ['1.5', '300']) {
      await runWith(page, 'x: values', text);
      await shows(page, '#error', `from 0 to 255, not ${text}`);
      const { y, height } = await page.locator('#error').boundingBox();
      assert.ok(y >= 0 && y + height <= PHONE.viewport.height);
    }
    await runWith(page, 'x: values', '3 4 255');
    await showsValues(page, '3, 4, 255');
    await page.getByLabel('x: values').fill('1');
    await runWith(page, 'x: n', '200000000');
    await shows(page, '#error', 'at most');
  });

  test('shows the memory of the sizes at hand, and keeps the focus', async (t) => {
    const page = await withModel(t, oneNode('Softmax', floats(1, 'n')));
    const memoryAt = async (size) => {
      await page.getByLabel('x: n').fill(size);
      await page.keyboard.press('Enter');
      await shows(page, '#outputs', `1 × ${size}`);
      await settled(page);
      return page.textContent('#memory');
    };
    const small = await memoryAt('100');
    assert.match(await memoryAt('500000'), /MB/);
    assert.equal(await memoryAt('100'), small);
    const focus = () => [document.activeElement.ariaLabel, getComputedStyle(document.activeElement).outlineStyle];
    assert.deepEqual(await page.evaluate(focus), ['x: n', 'solid']);
  });

  test('names the reader of a NaN constant, ahead of a mask', async (t) => {
    const constants = { keep: tensor([1, 0]), bad: tensor([1, NaN]) };
    const nodes = [
      node('Mul', ['x', 'keep'], ['kept']),
      node('Log', ['kept'], ['mask']),
      node('Softmax', ['mask'], ['p']),
    ];
    nodes.push(node('Add', ['p', 'bad'], ['y']));
    const page = await withModel(
      t,
      onnxModel({ inputs: { x: floats(2) }, constants, nodes, outputs: { y: floats(2) } }),
    );
    assert.match(await page.textContent('#trace'), /^NaN first appears in node "make_y".*\n-Infinity .*"make_mask"/);
  });

  test('fills half floats with large finite values', async (t) => {
    const page = await withModel(t, oneNode('Abs', tensorType('float16', [300])));
    await page.selectOption('#fill', 'huge, to provoke a NaN');
    await shows(page, '#outputs .quiet', /^from \S+ to \d{5}$/);
  });

  test('tries other lengths, and asks when the model takes none', async (t) => {
    const needing = (length) =>
      onnxModel({
        inputs: { x: floats(1, 'samples'), sr: tensorType('int64', []) },
        constants: { shape: int64(length) },
        nodes: [node('Reshape', ['x', 'shape'], ['y']), node('Identity', ['sr'], ['rate'])],
        outputs: { y: floats(length), rate: tensorType('int64', []) },
      });
    const page = await withModel(t, needing(512));
    await showsValues(page, /^16000\n$/);
    await upload(page, { 'other.onnx': needing(33) });
    await shows(page, '#error', 'What should the sizes of "x" and the value of "sr" be?');
  });

  test('opens a model with no extension, whose weights are in a subfolder', async (t) => {
    const constants = { w: { type: 'float32', dims: [1], location: 'data/weights.bin' } };
    const model = onnxModel({
      inputs: { x: floats(1) },
      constants,
      nodes: [node('Max', ['x', 'w'], ['y'])],
      outputs: { y: floats(1) },
    });
    const { page } = await open(t, pages.origin);
    await upload(page, { 'weights.bin': bytesOf(Float32Array.of(41)), network: model });
    await showsValues(page, '41');
    mkdirSync(join(folder, 'export/data'), { recursive: true });
    writeFileSync(join(folder, 'export/network'), model);
    writeFileSync(join(folder, 'export/data/weights.bin'), Float32Array.of(42));
    await page.setInputFiles('#folder', join(folder, 'export'));
    await showsValues(page, '42');
  });

  test('cancels a run that would take long, and runs again afterwards', async (t) => {
    const nodes = Array.from({ length: 400 }, (_, at) => node('MatMul', [`x${at}`, 'x0'], [`x${at + 1}`]));
    const square = floats('n', 'm');
    const page = await withModel(t, onnxModel({ inputs: { x0: square }, nodes, outputs: { x400: square } }));
    const runAt = async (size) => {
      await page.getByLabel('x0: n').fill(size);
      await runWith(page, 'x0: m', size);
    };
    await runAt('1500');
    await shows(page, '#status', 'Running');
    await page.click('#cancel');
    await runAt('2');
    await shows(page, '#outputs', '2 × 2');
  });

  test('gives code for Node.js that runs, whatever the names are', async (t) => {
    const name = 'it\'s "x"\n</script>';
    const bytes = onnxModel({
      inputs: { [name]: floats(2, 'n') },
      nodes: [node('Exp', [name], ['y'])],
      outputs: { y: floats(2, 'n') },
    });
    const page = await withModel(t, bytes);
    await page.selectOption('#language', 'Node.js');
    assert.equal(await page.textContent('#command'), 'npx mote convert model.onnx -o model.mote');
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(ROOT, join(folder, 'node_modules/mote-onnx'));
    writeFileSync(join(folder, 'model.mote'), await convert(bytes));
    writeFileSync(join(folder, 'snippet.mjs'), await page.textContent('#snippet'));
    assert.match(String(execFileSync(process.execPath, ['snippet.mjs'], { cwd: folder })), /dims: \[ 2, 64 \]/);
  });
});
