// The project's own pages.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { after, before } from 'node:test';
import { ROOT } from './models.mjs';

export const PHONE = { viewport: { width: 360, height: 740 } };
export const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
export const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/** Serves them for the enclosing suite, as `npm run playground` does. The result gains their `origin`. */
export function usePages() {
  const pages = {};
  let server;
  before(async () => {
    server = spawn(process.execPath, [`${ROOT}/web/playground/serve.mjs`, '0']);
    [pages.origin] = /http:\/\/[\d.:]+/.exec(await once(server.stdout, 'data'));
  });
  after(() => server.kill());
  return pages;
}
