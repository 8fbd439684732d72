// The part of compression.py that needs the JavaScript package. It reads a request as JSON on its standard input, and
// prints a list with an answer for each model.
import { readFileSync } from 'node:fs';
import { load } from '../dist/index.js';

/** @typedef {{ file: string, type: 'float32' | 'int32' | 'int64', dims: number[] }} RawTensor */
/** @typedef {Awaited<ReturnType<typeof load>>} Model */

const ARRAYS = { float32: Float32Array, int32: Int32Array, int64: BigInt64Array };
const SECONDS_EACH = 2;
const FEWEST_ROUNDS = 10;

/** @param {RawTensor} tensor */
const read = ({ file, type, dims }) => ({
  type,
  dims,
  data: new ARRAYS[type](new Uint8Array(readFileSync(file)).buffer),
});

/** The fastest run of each model, in milliseconds. They take turns, so that all meet the same noise.
 * @param {Model[]} models
 * @param {Record<string, ReturnType<typeof read>>} inputs */
function time(models, inputs) {
  const fastest = models.map(() => Infinity);
  const end = performance.now() + 1000 * SECONDS_EACH * models.length;
  for (let round = 0; round < FEWEST_ROUNDS || performance.now() < end; round++) {
    for (const [index, model] of models.entries()) {
      const start = performance.now();
      model.run(inputs);
      fastest[index] = Math.min(fastest[index], performance.now() - start);
    }
  }
  return fastest;
}

/** The likeliest class of each entry along the first axis of the one input.
 * @param {Model} model
 * @param {Record<string, ReturnType<typeof read>>} inputs */
function classify(model, inputs) {
  const [[name, { data, dims }]] = Object.entries(inputs);
  const size = data.length / dims[0];
  return Array.from({ length: dims[0] }, (_, index) => {
    const [output] = Object.values(model.run({ [name]: data.subarray(index * size, (index + 1) * size) }));
    const scores = /** @type {{ data: Float32Array }} */ (output).data;
    return scores.indexOf(Math.max(...scores));
  });
}

/** @type {{ task: 'time' | 'classify', models: string[], inputs: Record<string, RawTensor> }} */
const request = JSON.parse(readFileSync(0, 'utf8'));
const models = await Promise.all(request.models.map((path) => load(path)));
const inputs = Object.fromEntries(Object.entries(request.inputs).map(([name, tensor]) => [name, read(tensor)]));
const answers = request.task === 'time' ? time(models, inputs) : models.map((model) => classify(model, inputs));
console.log(JSON.stringify(answers));
