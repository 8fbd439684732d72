// usage: run_deterministic.mjs scalar|simd|threads|BROWSER_PATH FOLDER
// Runs FOLDER/model.mote on FOLDER/inputs.json with the built package, and prints the outputs. Data is in base64.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const [engine, folder] = process.argv.slice(2);
const dist = join(import.meta.dirname, '../../dist');
const inputs = JSON.parse(await readFile(join(folder, 'inputs.json'), 'utf8'));

// Also sent to the browser, so it uses nothing around it.
async function run({ entry, source, options, inputs }) {
  const { load } = await import(entry);
  const model = await load(source, { deterministic: true, ...options });
  if (model.threads !== (options.threads ?? 1)) throw new Error(`it ran on ${model.threads} threads`);
  const arrays = { float32: Float32Array, float64: Float64Array, float16: Uint16Array, int32: Int32Array, int64: BigInt64Array };
  for (const input of Object.values(inputs)) {
    input.data = new arrays[input.type](Uint8Array.from(atob(input.data), (letter) => letter.charCodeAt(0)).buffer);
  }
  const encode = ({ buffer }) => btoa(Array.from(new Uint8Array(buffer), (byte) => String.fromCharCode(byte)).join(''));
  const outputs = Object.values(model.run(inputs)).map(({ data }) => encode(data));
  model.dispose();
  return outputs;
}

async function runInBrowser(executablePath) {
  const { chromium } = await import('playwright-core');
  const { serveFiles } = await import('../../web/playground/server.mjs');
  const { origin, close } = await serveFiles({ '/index.html': '<!doctype html>', '/dist/': dist, '/case/': folder });
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-background-networking'] });
  try {
    const page = await browser.newPage();
    await page.goto(`${origin}/index.html`);
    return await page.evaluate(run, { entry: '/dist/index.js', source: '/case/model.mote', options: {}, inputs });
  } finally {
    await browser.close();
    close();
  }
}

const options = { scalar: { wasm: join(dist, 'mote-scalar.wasm') }, simd: {}, threads: { threads: 3 } }[engine];
const entry = pathToFileURL(join(dist, 'index.js')).href;
const outputs = await (options ? run({ entry, source: join(folder, 'model.mote'), options, inputs }) : runInBrowser(engine));
console.log(JSON.stringify(outputs));
