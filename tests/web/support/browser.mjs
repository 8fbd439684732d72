// Browsers, which are only ever shown pages that a test serves on localhost.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, before } from 'node:test';
import { chromium } from 'playwright-core';
import { serveFiles } from '../../../web/playground/server.mjs';

export const onPath = (...names) =>
  names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name))).find(existsSync);

/** Options for a test that needs a program. */
export const needs = (path, name) => ({ skip: !path && !process.env.MOTE_REQUIRE_ALL && `${name} is not installed` });

const chromiumPath = onPath('chromium', 'chromium-browser', 'google-chrome');
const firefoxPath = onPath('firefox-esr', 'firefox');
export const needsChromium = needs(chromiumPath, 'Chromium');
export const needsFirefox = needs(firefoxPath, 'Firefox');

/** Serves until the test ends. See serveFiles. */
export async function serve(test, routes, headers) {
  const { origin, close } = await serveFiles(routes, { headers });
  test.after(close);
  return origin;
}

/** Starts Chromium for the enclosing suite, and gives a function that opens a page for the length of one test. */
export function useChromium(extraFlags = []) {
  let browser;
  before(async () => {
    const args = [
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ];
    browser = await chromium.launch({ executablePath: chromiumPath ?? 'chromium', args: [...args, ...extraFlags] });
  });
  after(() => browser?.close());
  return async (test, url, contextOptions) => {
    const context = await browser.newContext(contextOptions);
    test.after(() => context.close());
    const seen = { requests: [], errors: [] };
    context.on('request', (request) => seen.requests.push(new URL(request.url()).pathname));
    await context.route(
      (target) => !['127.0.0.1', ''].includes(target.hostname),
      (route) => {
        seen.errors.push(`a request left this machine: ${route.request().url()}`);
        return route.abort();
      },
    );
    const page = await context.newPage();
    page.on('pageerror', (error) => seen.errors.push(String(error)));
    await page.goto(url);
    return { page, ...seen };
  };
}

/** Playwright cannot drive a stock Firefox, so the page has to report through its server. */
export function openInFirefox(test, url) {
  const profile = mkdtempSync(join(tmpdir(), 'mote-firefox-'));
  const quiet = {
    'app.normandy.enabled': false,
    'app.update.enabled': false,
    'browser.safebrowsing.malware.enabled': false,
    'browser.safebrowsing.phishing.enabled': false,
    'datareporting.policy.dataSubmissionEnabled': false,
    'network.captive-portal-service.enabled': false,
    'network.connectivity-service.enabled': false,
    // With no name look-ups, its background services can reach nothing.
    'network.dns.disabled': true,
  };
  const lines = Object.entries(quiet).map(([name, value]) => `user_pref("${name}", ${value});\n`);
  writeFileSync(join(profile, 'user.js'), lines.join(''));
  const firefox = spawn(firefoxPath ?? 'firefox', ['--headless', '--no-remote', '--profile', profile, url], {
    stdio: 'ignore',
  });
  const exited = once(firefox, 'exit');
  test.after(async () => {
    firefox.kill();
    await exited;
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  });
}
