// Runs case folders through the JavaScript package, and prints how far each is from its expected outputs.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { load } from 'mote-onnx';
import { readTensor } from './tensor_file.mjs';

function filesIn(folder, prefix) {
  const names = readdirSync(folder).filter((name) => name.startsWith(prefix));
  return names.sort((a, b) => a.localeCompare(b, 'en', { numeric: true })).map((name) => join(folder, name));
}

const tensorsIn = (dataSet, prefix) => Object.fromEntries(filesIn(dataSet, prefix).map(readTensor));

/** The errors of a model's float outputs, over all its data sets. Other outputs must be equal. */
class Errors {
  largest = 0;
  squaredErrors = 0;
  squaredValues = 0;
  outside = 0;

  constructor(rules) {
    this.rules = rules;
  }

  add(name, actual, expected) {
    assert.deepEqual([actual.type, actual.dims], [expected.type, expected.dims], `the type or shape of "${name}"`);
    if (expected.type !== 'float32') return assert.deepEqual(actual.data, expected.data, `"${name}" differs`);
    expected.data.forEach((value, index) => {
      const error = Math.abs(actual.data[index] - value);
      this.largest = Math.max(this.largest, error);
      this.squaredErrors += error ** 2;
      this.squaredValues += value ** 2;
      if (!(error <= this.rules.atol + this.rules.rtol * Math.abs(value))) ++this.outside;
    });
  }

  toString() {
    const relative = Math.sqrt(this.squaredErrors / this.squaredValues);
    return `largest error ${this.largest.toExponential(1)}, relative RMS error ${relative.toExponential(1)}`;
  }
}

/** Decodes greedily from the first data set alone, with the cache kept inside the model. */
async function generate(folder, { state, tokens: expected }) {
  const model = await load(join(folder, 'model.onnx'), { state });
  let inputs = tensorsIn(join(folder, 'test_data_set_0'), 'input_');
  const tokens = [];
  while (tokens.length < expected.length) {
    const { logits } = model.run(inputs, { outputs: ['logits'] });
    const last = logits.data.subarray(-logits.dims.at(-1));
    tokens.push(last.reduce((best, score, token) => (score > last[best] ? token : best), 0));
    inputs = { input_ids: { type: 'int64', data: BigInt64Array.of(BigInt(tokens.at(-1))), dims: [1, 1] } };
  }
  model.dispose();
  assert.deepEqual(tokens, expected, 'the generated tokens differ');
}

async function compare(folder) {
  const rules = JSON.parse(readFileSync(join(folder, 'data.json'), 'utf8'));
  const errors = new Errors(rules);
  const model = await load(join(folder, 'model.onnx'));
  for (const dataSet of filesIn(folder, 'test_data_set_')) {
    const outputs = model.run(tensorsIn(dataSet, 'input_'));
    for (const [name, expected] of Object.entries(tensorsIn(dataSet, 'output_'))) {
      errors.add(name, outputs[name], expected);
    }
  }
  model.dispose();
  assert(errors.outside === 0, `${errors.outside} values are outside the tolerance; ${errors}`);
  if (!rules.tokens) return `${errors}`;
  await generate(folder, rules);
  return `${errors}; the same ${rules.tokens.length} tokens`;
}

const folders = process.argv.slice(2);
let failed = 0;
for (const folder of folders) {
  try {
    console.log(`${basename(folder).padEnd(22)} ${await compare(folder)}`);
  } catch (error) {
    console.log(`FAIL ${basename(folder)}: ${error.message}`);
    ++failed;
  }
}
console.log(`${folders.length - failed} passed, ${failed} failed`);
process.exitCode = failed === 0 && folders.length > 0 ? 0 : 1;
