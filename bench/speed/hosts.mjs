// The places where a trial can run. Each call starts a new process, so that no compiled code carries over.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ISOLATION, serveFiles } from '../../web/playground/server.mjs';

/**
 * @typedef {import('./trial.js').Trial} Trial
 * @typedef {import('./trial.js').Figures} Figures
 */

export const ROOT = join(import.meta.dirname, '../..');

/** @type {(trial: Trial) => Promise<Figures>} */
export async function inNode(trial) {
  const command = ['--expose-gc', join(import.meta.dirname, 'child.mjs'), JSON.stringify(trial)];
  return JSON.parse(execFileSync(process.execPath, command, { encoding: 'utf8' }));
}

const IMPORTS = { 'mote-onnx': '/mote/index.js', 'onnxruntime-web': '/peer/ort.wasm.min.mjs' };
const PAGE = `<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>
<script type="module">
  import { runTrial } from '/bench/trial.js';
  const read = async (file) => new Uint8Array(await (await fetch('/files/' + encodeURI(file))).arrayBuffer());
  globalThis.runTrial = (trial) => runTrial(trial, { read, memory: () => 0 });
</script>`;

function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const paths = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const path = paths.find((candidate) => existsSync(candidate));
  if (!path) throw new Error('Chromium is not on PATH; install it, or leave its section out');
  return path;
}

export const chromiumVersion = () =>
  execFileSync(findChromium(), ['--version'], { encoding: 'utf8', stdio: 'pipe' }).match(/^\D+\d+/)?.[0] ?? 'Chromium';

/** @type {(trial: Trial) => Promise<Figures>} */
export async function inChromium(trial) {
  const { chromium } = await import('playwright-core');
  const files = [trial.model, ...Object.values(trial.inputs), ...Object.values(trial.outputs)];
  const routes = {
    '/index.html': PAGE,
    '/bench/': import.meta.dirname,
    '/mote/': join(ROOT, 'dist'),
    '/peer/': join(ROOT, 'node_modules/onnxruntime-web/dist'),
    ...Object.fromEntries(files.map((file) => [`/files/${file}`, readFileSync(file)])),
  };
  const args = ['--disable-gpu', '--disable-background-networking', '--disable-component-update'];
  const browser = await chromium.launch({ executablePath: findChromium(), args });
  const server = await serveFiles(routes, { headers: ISOLATION });
  try {
    const page = await browser.newPage();
    await page.goto(server.origin);
    return await page.evaluate(`runTrial(${JSON.stringify(trial)})`);
  } finally {
    await browser.close();
    server.close();
  }
}
