// Model folders, converted and ready for trials.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { load } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import { readTensor } from './tensors.js';

/**
 * @typedef {object} Case
 * @property {string} name
 * @property {Record<'mote' | 'peer', string>} models
 * @property {readonly import('mote-onnx').Port[]} ports The inputs.
 * @property {Pick<import('./trial.js').Trial, 'inputs' | 'outputs' | 'tolerance'>} data
 */

const scratch = mkdtempSync(join(tmpdir(), 'mote-speed-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
let written = 0;

/** A folder is a model's own, or holds several such. @type {(folder: string) => string[]} */
export function findCases(folder) {
  const isCase = (/** @type {string} */ path) => existsSync(join(path, 'model.onnx'));
  if (isCase(folder)) return [resolve(folder)];
  const found = existsSync(folder) ? readdirSync(folder).map((name) => resolve(folder, name)).filter(isCase) : [];
  if (found.length === 0) throw new Error(`there is no model.onnx in ${folder}, or in its folders`);
  return found;
}

/** @type {(folder: string, onnx?: string) => Promise<Case>} */
export async function prepareCase(folder, onnx = join(folder, 'model.onnx')) {
  const bytes = await convert(readFileSync(onnx));
  const models = { mote: join(scratch, `${written++}.mote`), peer: onnx };
  writeFileSync(models.mote, bytes);
  const model = await load(bytes);
  const { inputs, outputs } = model;
  model.dispose();
  /** @type {(ports: readonly { name: string }[], kind: string) => Record<string, string>} */
  const files = (ports, kind) =>
    Object.fromEntries(ports.map(({ name }, index) => [name, join(folder, `test_data_set_0/${kind}_${index}.pb`)]));
  const rules = join(folder, 'data.json');
  const tolerance = { rtol: 1e-3, atol: 1e-7, ...(existsSync(rules) && JSON.parse(readFileSync(rules, 'utf8'))) };
  const data = { inputs: files(inputs, 'input'), outputs: files(outputs, 'output'), tolerance };
  return { name: basename(folder), models, ports: inputs, data };
}

/** Of one run, counted as a direct convolution would do them. @type {(of: Case) => Promise<number>} */
export async function multiplyAddsOf({ models, data }) {
  const model = await load(models.mote);
  const inputs = Object.entries(data.inputs).map(([name, file]) => [name, readTensor(readFileSync(file))]);
  const { steps } = model.profile(Object.fromEntries(inputs));
  model.dispose();
  return steps.reduce((sum, { multiplyAdds }) => sum + multiplyAdds, 0);
}

/** @type {(bytes: Uint8Array) => string} */
export function scratchFile(bytes) {
  const path = join(scratch, `${written++}`);
  writeFileSync(path, bytes);
  return path;
}

/** The same model with float16 weights and activations. Its outputs go unchecked.
 * @type {(folder: string) => Promise<Case>} */
export async function prepareFloat16Case(folder) {
  const copy = join(scratch, `${written++}.onnx`);
  execFileSync('python', [join(import.meta.dirname, 'float16_copy.py'), join(folder, 'model.onnx'), copy]);
  const prepared = await prepareCase(folder, copy);
  return { ...prepared, data: { ...prepared.data, outputs: {} } };
}
