// Classifies one image of each kind with the demo model: node examples/node/classify.mjs
import { readFile } from 'node:fs/promises';
import { load } from 'mote-onnx';

const model = await load(new URL('../model/model.onnx', import.meta.url));
const labels = JSON.parse(model.metadata.labels);

for (const { label, pixels } of JSON.parse(await readFile(new URL('../model/samples.json', import.meta.url), 'utf8'))) {
  const image = Float32Array.from(pixels, (pixel) => Number(pixel) / 255);
  const chances = /** @type {Float32Array} */ (model.run({ image }).probabilities.data);
  console.log(`${label}: ${labels[chances.indexOf(Math.max(...chances))]}`);
}
model.dispose();
