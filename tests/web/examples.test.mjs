// The examples, the demo and the playground, served as `npm run playground` serves them.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { convert } from 'mote-onnx/convert';
import { needsChromium, useChromium } from './support/browser.mjs';
import { ROOT, demo } from './support/models.mjs';
import { floats, node, onnxModel } from './support/onnx.mjs';

test('the Node.js example', () => {
  assert.match(String(execFileSync(process.execPath, [`${ROOT}/examples/node/classify.mjs`])), /^Trouser: Trouser$/m);
});

describe('pages', needsChromium, () => {
  const open = useChromium();
  let server, origin;
  before(async () => {
    server = spawn(process.execPath, [`${ROOT}/web/playground/serve.mjs`, '0']);
    [origin] = /http:\/\/[\d.:]+/.exec(await once(server.stdout, 'data'));
  });
  after(() => server.kill());

  const phone = { viewport: { width: 360, height: 740 } };
  const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
  const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const upload = (page, name, bytes) =>
    page.setInputFiles('#files', { name, mimeType: 'text/plain', buffer: Buffer.from(bytes) });

  test('the server keeps to its folders', async () => {
    for (const path of ['/package.json', '/dist/..%2fpackage.json'])
      assert.equal((await fetch(origin + path)).status, 404);
  });

  test('the page example', async (t) => {
    await shows((await open(t, `${origin}/examples/page/`)).page, 'output', 'T-shirt/top');
  });

  test('the demo classifies a sample and a painting', async (t) => {
    const { page, errors } = await open(t, `${origin}/examples/demo/`, phone);
    await page.getByTitle('Trouser').click();
    await shows(page, '#answer', 'Trouser');
    await page.click('#clear');
    await shows(page, '#answer', '–');
    await page.click('#pad');
    await shows(page, '#answer', /\w/);
    assert.deepEqual([errors, await fitsWidth(page)], [[], true]);
  });

  test('the playground converts, measures and offers the demo model', async (t) => {
    const { page, errors } = await open(t, origin, phone);
    await page.click('#example');
    await shows(page, '#trace', 'No node');
    await shows(page, '#inputs', '1 × 1 × 28 × 28');
    await shows(page, '#slowest', 'Conv');
    assert.ok((await page.locator('#chart div').count()) >= 5);
    const [download] = await Promise.all([page.waitForEvent('download'), page.click('#download')]);
    assert.equal(download.suggestedFilename(), 'fashion.mote');
    assert.ok(readFileSync(await download.path()).equals(await convert(demo)));
    assert.deepEqual([errors, await fitsWidth(page)], [[], true]);
  });

  test('the playground explains a bad file, takes shapes, finds a NaN and keeps names as text', async (t) => {
    const { page, errors } = await open(t, origin);
    await upload(page, 'page.onnx', '<!DOCTYPE html><html></html>');
    await shows(page, '#error', 'HTML');

    const y = '<i>y</i>';
    await upload(
      page,
      'root.onnx',
      onnxModel({ inputs: { x: floats('n') }, nodes: [node('Sqrt', ['x'], [y])], outputs: { [y]: floats('n') } }),
    );
    await shows(page, '#trace', 'No node');
    await page.fill('#inputs input', '500');
    await page.selectOption('#fill', 'random, −1 to 1');
    await shows(page, '#trace', `NaN first appears in node "make_${y}" (Sqrt)`);
    await shows(page, '#outputs', '500');
    assert.deepEqual([errors, await page.locator('i').count()], [[], 0]);
  });
});
