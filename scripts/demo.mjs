// The part of scripts/demo that runs the model, through the package's public interface.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { load } from 'mote-onnx';

const SIDE = 28;
const SHADES = ' .:-=+*#%@';
const RUNS = 2000;

/** @param {string} path */
const read = (path) => readFileSync(new URL(path, import.meta.url));
/** @param {Uint8Array} bytes */
const sizeOf = (bytes) => `${(bytes.length / 1000).toFixed(1)} KB, or ${(gzipSync(bytes).length / 1000).toFixed(1)} KB gzipped`;

/** @type {{ label: string, pixels: number[] }} */
const { label, pixels } = JSON.parse(read('../examples/model/samples.json').toString()).at(-1);
for (let row = 0; row < SIDE; row += 2) {
  const shades = pixels.slice(row * SIDE, (row + 1) * SIDE).map((pixel) => SHADES[(pixel * SHADES.length) >> 8]);
  if (shades.join('').trim()) console.log(`  ${shades.join('')}`);
}

const file = readFileSync(process.argv[2]);
const wasm = read('../dist/mote-simd.wasm');
const model = await load(file, { wasm: await WebAssembly.compile(wasm) });
const image = Float32Array.from(pixels, (pixel) => pixel / 255);
const probabilities = /** @type {{ data: Float32Array }} */ (model.run({ image }).probabilities).data;
const best = probabilities.indexOf(Math.max(...probabilities));

const times = Array.from({ length: RUNS }, () => {
  const start = performance.now();
  model.run({ image });
  return performance.now() - start;
}).sort((a, b) => a - b);

console.log(`
answer   ${JSON.parse(model.metadata.labels)[best]}, ${(100 * probabilities[best]).toFixed(1)}% (the data set's label: ${label})
time     ${times[RUNS / 2].toFixed(3)} ms a run on WebAssembly SIMD, the median of ${RUNS}
model    ${sizeOf(file)}
runtime  ${sizeOf(wasm)}, with every kernel; \`mote trim\` keeps only this model's`);
model.dispose();
