// The first steps of docs/web.md and docs/node.md, as they are written there, on the packed file.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { needsChromium, serve, useChromium } from '../support/browser.mjs';
import { ROOT } from '../support/models.mjs';
import { shows } from '../support/pages.mjs';
import { packedProject } from './project.mjs';

const { folder, run } = packedProject();
cpSync(join(ROOT, 'examples/model'), join(folder, 'model'), { recursive: true });

const quote = (page, pattern) => pattern.exec(readFileSync(join(ROOT, 'docs', page), 'utf8'))[1];

test('the first steps in Node.js', () => {
  writeFileSync(join(folder, 'classify.mjs'), quote('node.md', /```js\n(.*?)```/s));
  assert.equal(run(process.execPath, 'classify.mjs'), 'T-shirt/top\n');
});

describe('the first steps in a page', needsChromium, () => {
  const open = useChromium();

  test('show the class', async (t) => {
    run('npx', '--no', ...quote('web.md', /^npx (.*)/m).split(' '));
    writeFileSync(join(folder, 'index.html'), quote('web.md', /```html\n(.*?)```/s));
    await shows((await open(t, await serve(t, { '/': folder }))).page, 'output', 'T-shirt/top');
  });
});
