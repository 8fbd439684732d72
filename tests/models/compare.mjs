// usage: node tests/models/compare.mjs native|js FOLDER...
// Runs case folders with the mote command or the JavaScript package, and prints how far each is from its expected outputs.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { load } from 'mote-onnx';
import { readNumPy, readTensor } from './tensor_file.mjs';

// The default limit on the root-mean-square error, relative to that of the expected values.
const RELATIVE_RMS = 1e-4;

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

  get relative() {
    return Math.sqrt(this.squaredErrors / this.squaredValues);
  }

  toString() {
    return `largest error ${this.largest.toExponential(1)}, relative RMS error ${this.relative.toExponential(1)}`;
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

/** Each runner calls `check(dataSet, outputNamed)` for each data set. */
const RUNNERS = {
  async js(model, dataSets, check) {
    const loaded = await load(model);
    for (const dataSet of dataSets) {
      const outputs = loaded.run(tensorsIn(dataSet, 'input_'));
      check(dataSet, (name) => outputs[name]);
    }
    loaded.dispose();
  },

  native(model, dataSets, check) {
    const mote = (...words) => execFileSync(process.env.MOTE ?? 'build/mote', words, { stdio: 'pipe' });
    const scratch = mkdtempSync(join(tmpdir(), 'mote-models-'));
    try {
      mote('convert', model, '-o', join(scratch, 'model.mote'));
      for (const dataSet of dataSets) {
        const inputs = filesIn(dataSet, 'input_').map((path) => `${readTensor(path)[0]}=${path}`);
        mote('run', join(scratch, 'model.mote'), ...inputs, '-o', scratch);
        check(dataSet, (name) => readNumPy(join(scratch, `${name}.npy`)));
      }
    } finally {
      rmSync(scratch, { recursive: true });
    }
  },
};

async function compare(runner, folder) {
  const rules = JSON.parse(readFileSync(join(folder, 'data.json'), 'utf8'));
  const errors = new Errors(rules);
  await RUNNERS[runner](join(folder, 'model.onnx'), filesIn(folder, 'test_data_set_'), (dataSet, outputNamed) => {
    for (const [name, expected] of Object.entries(tensorsIn(dataSet, 'output_'))) {
      errors.add(name, outputNamed(name), expected);
    }
  });
  assert(errors.outside === 0, `${errors.outside} values are outside the tolerance; ${errors}`);
  assert(errors.relative <= (rules.relative_rms ?? RELATIVE_RMS), `the errors are too large overall; ${errors}`);
  if (!rules.tokens || runner !== 'js') return `${errors}`;
  await generate(folder, rules);
  return `${errors}; the same ${rules.tokens.length} tokens`;
}

const [runner, ...folders] = process.argv.slice(2);
let failed = 0;
for (const folder of folders) {
  try {
    console.log(`${basename(folder).padEnd(22)} ${await compare(runner, folder)}`);
  } catch (error) {
    console.log(`FAIL ${basename(folder)}: ${error.message}`);
    ++failed;
  }
}
console.log(`${folders.length - failed} passed, ${failed} failed`);
process.exitCode = failed === 0 && folders.length > 0 ? 0 : 1;
