// The code that runs this model elsewhere. Its names only ever stand inside quotes.
/** @import { Port } from 'mote-onnx' */
import { ELEMENTS, countOf, storedLength } from '../src/elements.js';

/**
 * @typedef {object} Facts
 * @property {string} source the file that the user gave
 * @property {string} converted the .mote file
 * @property {string | undefined} weights
 * @property {{ port: Port, dims: number[] }[]} inputs
 * @property {readonly Port[]} outputs
 */

/** A string in JavaScript or Python.
 * @param {string} text */
const quoted = (text) => JSON.stringify(text).replaceAll('<', '\\u003c');

/** One word of a POSIX shell.
 * @param {string} text */
const word = (text) => (/^\w[\w.,=/-]*$/.test(text) ? text : `'${text.replace(/^-/, './-').replaceAll("'", "'\\''")}'`);

/** @param {Facts} facts */
const optionsOf = ({ weights }) => (weights ? ` --weights ${weights}` : '');

/** @param {Facts} facts */
const conversion = (facts) =>
  facts.source === facts.converted
    ? ''
    : `npx mote convert ${word(facts.source)}${optionsOf(facts)} -o ${word(facts.converted)}`;

/** @param {Facts['inputs'][number]} input */
function javascriptValue({ port: { kind, type }, dims }) {
  if (kind !== 'tensor') return { sequence: '[]', optional: 'null', map: 'new Map()' }[kind];
  const [element] = Object.values(ELEMENTS).filter(({ name }) => name === type);
  const data = `new ${element.Storage.name}(${storedLength(element, countOf(dims))})${type === 'string' ? ".fill('')" : ''}`;
  return `{ type: '${type}', data: ${data}, dims: [${dims.join(', ')}] }`;
}

/** @type {(facts: Facts, entry: string, wait: string) => string} */
const javascript = (facts, entry, wait) => `import { load } from '${entry}';

const model = await load(${quoted(wait ? encodeURIComponent(facts.converted) : facts.converted)});
const outputs = ${wait}model.run({
${facts.inputs.map((input) => `  ${quoted(input.port.name)}: ${javascriptValue(input)},\n`).join('')}});
${facts.outputs.map(({ name }) => `console.log(outputs[${quoted(name)}]);`).join('\n')}`;

/** @param {Facts['inputs'][number]} input */
function pythonValue({ port: { kind, type }, dims }) {
  if (kind !== 'tensor') return { sequence: '[]', optional: 'None', map: '{}' }[kind];
  const dtype = type === 'string' ? 'str' : /^(float|u?int)(16|32|64|8)$|bool/.test(type) ? `"${type}"` : '"float32"';
  return `np.zeros([${dims.join(', ')}], ${/t[24]$/.test(type) ? '"int8"' : dtype})`;
}

/** @param {Facts} facts */
function python({ source, converted, weights, inputs, outputs }) {
  const options = weights ? `, weights="${weights}"` : '';
  const file = source === converted ? quoted(source) : `mote_onnx.convert(${quoted(source)}${options})`;
  return `import mote_onnx
import numpy as np

model = mote_onnx.load(${file})
outputs = model.run({
${inputs.map((input) => `    ${quoted(input.port.name)}: ${pythonValue(input)},\n`).join('')}})
${outputs.map(({ name }) => `print(outputs[${quoted(name)}])`).join('\n')}`;
}

/** @param {Facts} facts */
function libraryCommand(facts) {
  const open = facts.inputs.filter(({ port }) => port.dims?.some((size) => typeof size !== 'number') ?? true);
  const shapes = open.map(({ port, dims }) => ` --shape ${word(`${port.name}=${dims}`)}`).join('');
  return `npx mote firmware ${word(facts.source)}${optionsOf(facts)}${shapes} --library --cpu cortex-m4 --name model -o model`;
}

/** @param {Facts} facts */
function c({ inputs, outputs }) {
  /** @type {(port: Port, shape: string) => string} */
  const note = ({ name, type }, shape) => `// ${quoted(name)}: ${type}${shape}`;
  const fills = inputs.map(
    ({ port, dims }, at) =>
      `  fill(model_input_${at}(arena), MODEL_INPUT_${at}_COUNT);  ${note(port, ` [${dims.join(', ')}]`)}\n`,
  );
  const uses = outputs.map(
    (port, at) => `  use(model_output_${at}(arena), MODEL_OUTPUT_${at}_COUNT);  ${note(port, '')}\n`,
  );
  return `#include "model.h"

static uint8_t arena[MODEL_ARENA_BYTES] __attribute__((aligned(MODEL_ARENA_ALIGNMENT)));

int infer(void) {
${fills.join('')}  if (model_run(arena) != 0) return -1;
${uses.join('')}  return 0;
}`;
}

/** For each kind of user: a command to run first, if any, and then the code.
 * @type {Record<string, (facts: Facts) => [string, string]>} */
export const SNIPPETS = {
  'A page': (facts) => [conversion(facts), javascript(facts, 'mote-onnx/worker', 'await ')],
  'Node.js': (facts) => [conversion(facts), javascript(facts, 'mote-onnx', '')],
  Python: (facts) => ['', python(facts)],
  C: (facts) => [libraryCommand(facts), c(facts)],
};
