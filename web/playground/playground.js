// What happens when: opening a model, running it, and showing the results.
/** @import { Inputs } from 'mote-onnx' */
/** @import { WorkerModel } from 'mote-onnx/worker' */
/** @import { Given } from './files.js' */
import { load } from 'mote-onnx/worker';
import { boardItems } from './boards.js';
import { drawSteps } from './chart.js';
import { chosenFiles, droppedFiles, sortFiles } from './files.js';
import { describeTrace } from './findings.js';
import { InputRow, LENGTHS, distribute } from './inputs.js';
import { job, stopJobs } from './jobs.js';
import { emptyRow, outputRow } from './outputs.js';
import { byId, element, showBytes, showTime } from './page.js';
import { SNIPPETS } from './snippets.js';
import { steadyProfile } from './timing.js';
import { FILLS } from './values.js';

/** Sizes that need more are refused before any of it is taken. */
const MAX_MEMORY = 2 ** 31;

/**
 * The model that is open.
 * @typedef {object} Subject
 * @property {File} file
 * @property {boolean} isConverted
 * @property {Record<string, File>} externalData
 * @property {Map<string, Blob>} versions the .mote file for each choice of weights so far
 * @property {InputRow[]} [rows]
 */

/** @type {Subject | undefined} */
let subject;
/** By choice of weights.
 * @type {Map<string, WorkerModel>} */
const loaded = new Map();
/** @type {AbortController | undefined} */
let current;

/** Ends the workers. One that is still busy with a cancelled trace would hold up the next run.
 * @param {(weights: string) => boolean} [keeps] */
function unload(keeps) {
  for (const [weights, model] of loaded) {
    if (keeps?.(weights)) continue;
    model.dispose();
    loaded.delete(weights);
  }
}

/** @param {string} text */
function setStatus(text) {
  byId('status').textContent = text;
  if (!text && document.activeElement === byId('cancel'))
    byId('model').hidden ? byId('files').focus() : byId('run').focus();
  byId('cancel').hidden = !text;
}

function cancel() {
  if (!current) return;
  current.abort();
  stopJobs(current.signal.reason);
  unload();
  current = undefined;
  setStatus('');
}

/** Does one thing that the user has asked for, in place of whatever came before.
 * @param {(signal: AbortSignal) => Promise<void>} task */
async function attempt(task) {
  cancel();
  const { signal } = (current = new AbortController());
  byId('error').hidden = true;
  try {
    await task(signal);
  } catch (/** @type {any} */ error) {
    if (!signal.aborted) Object.assign(byId('error'), { hidden: false, textContent: error.message });
  }
  if (signal.aborted) return;
  current = undefined;
  setStatus('');
}

/** @type {(open: Subject, weights: string, signal: AbortSignal) => Promise<WorkerModel>} */
async function modelWith({ file, isConverted, externalData, versions }, weights, signal) {
  if (!versions.has(weights)) {
    setStatus(`Converting ${file.name}…`);
    const options = { externalData, weights: /** @type {any} */ (weights || undefined) };
    versions.set(weights, isConverted ? file : new Blob([await job('convert', file, options)]));
  }
  const model =
    loaded.get(weights) ?? (await load(/** @type {Blob} */ (versions.get(weights)), { signal, maxMemory: MAX_MEMORY }));
  loaded.set(weights, model);
  await model.reset();
  return model;
}

/** Where the model refuses this page's guesses, it tries others, and then asks.
 * @type {(model: WorkerModel, rows: InputRow[], signal: AbortSignal) => Promise<{ inputs: Inputs, outputs: any }>} */
async function runOnce(model, rows, signal) {
  const sizes = () => String(rows.map((row) => row.dims));
  const lengths = [...LENGTHS];
  for (let firstFailure; ;) {
    const made = await Promise.all(rows.map((row) => row.make(FILLS[byId('fill').value])));
    const inputs = Object.fromEntries(rows.map(({ port }, at) => [port.name, made[at]]));
    try {
      return { inputs, outputs: await model.run(inputs, { signal }) };
    } catch (/** @type {any} */ error) {
      const guesses = rows.flatMap((row) => row.guesses);
      if (error.code !== 'RUN_FAILED' || !guesses.length) throw error;
      firstFailure ??= error;
      const refused = sizes();
      for (let length; sizes() === refused && (length = lengths.shift());) rows.forEach((row) => row.guess(length));
      if (sizes() !== refused) continue;
      rows.forEach((row) => row.guess(LENGTHS[0]));
      const question = `What should ${new Intl.ListFormat('en').format(guesses)} be?`;
      throw new Error(`${question} The model does not say, and it refused this page's guess:\n${firstFailure.message}`);
    }
  }
}

/** @param {import('./snippets.js').Facts} facts */
function showCode(facts) {
  byId('language').onchange = () => {
    [byId('command').textContent, byId('snippet').textContent] = SNIPPETS[byId('language').value](facts);
  };
  byId('language').onchange();
  byId('ship').hidden = false;
}

/** @param {AbortSignal} signal */
async function run(signal) {
  const open = subject;
  if (!open?.rows) return;
  const { file, externalData, rows } = open;
  const weights = byId('weights').value;
  unload((each) => each === weights || !each);
  byId('steps').hidden = byId('trace').hidden = true;
  byId('memory').textContent = byId('latency').textContent = '–';
  byId('boards').replaceChildren();
  const model = await modelWith(open, weights, signal);
  const converted = /** @type {Blob} */ (open.versions.get(weights));
  const download = byId('download');
  URL.revokeObjectURL(download.href);
  Object.assign(download, { href: URL.createObjectURL(converted), download: file.name.replace(/(\.\w+)?$/, '.mote') });
  byId('mote-size').textContent = showBytes(converted.size);
  byId('outputs').replaceChildren(...model.outputs.map(emptyRow));

  setStatus('Running…');
  const { inputs, outputs } = await runOnce(model, rows, signal);
  const before = weights ? await (await modelWith(open, '', signal)).run(inputs, { signal }) : {};
  const views = await Promise.all(
    model.outputs.map((port) => outputRow(port, outputs[port.name], model.metadata, before[port.name])),
  );
  signal.throwIfAborted();
  byId('outputs').replaceChildren(...views.map(({ item }) => item));
  byId('results').scrollIntoView({ block: 'nearest' });
  const shapes = rows.map(({ port, dims }) => ({ port, dims }));
  const source = open.isConverted ? download.download : file.name;
  showCode({ source, converted: download.download, weights, inputs: shapes, outputs: model.outputs });

  setStatus('Looking for NaN…');
  await model.reset();
  const { text, isBad } = describeTrace(
    await model.trace(inputs),
    views.every(({ isFinite }) => isFinite),
  );
  Object.assign(byId('trace'), { hidden: false, className: isBad ? 'notice bad' : 'notice', textContent: text });

  setStatus('Timing…');
  const { steps, memoryBytes } = await steadyProfile(model, inputs, signal);
  byId('memory').textContent = showBytes(memoryBytes);
  byId('latency').textContent = showTime(steps.reduce((sum, { milliseconds }) => sum + milliseconds, 0));
  byId('steps').hidden = false;
  drawSteps(steps);

  setStatus('Trying boards…');
  const fixed = Object.fromEntries(
    shapes.filter(({ port }) => port.kind === 'tensor').map(({ port, dims }) => [port.name, dims]),
  );
  const options = { externalData, weights: weights || undefined, shapes: fixed };
  const boards = await boardItems(converted.size, memoryBytes, open.isConverted ? undefined : [file, options]);
  signal.throwIfAborted();
  byId('boards').replaceChildren(...boards);
}

/** @param {() => Promise<void> | void} change */
const changeAndRun = (change) =>
  attempt(async (signal) => {
    setStatus('Reading…');
    await change();
    signal.throwIfAborted();
    await run(signal);
  });

/** @type {(given: Promise<Given[]> | Given[], target?: InputRow) => Promise<void>} */
const take = (given, target) =>
  attempt(async (signal) => {
    setStatus('Reading…');
    const all = await given;
    const { main, externalData, data } = await sortFiles(all, !subject);
    if (target && all.length === 1 && !/\.(onnx|ort|mote)$/i.test(all[0].path)) {
      await target.take(all[0].file);
      return run(signal);
    }
    if (main) {
      /** @type {Subject} */
      const open = { ...main, externalData, versions: new Map() };
      unload();
      // The model that is open stays so until this one has loaded.
      const { inputs } = await modelWith(open, '', signal);
      subject = Object.assign(open, { rows: inputs.map((port) => new InputRow(port, changeAndRun)) });
      Object.assign(byId('weights'), { value: '', disabled: main.isConverted });
      byId('name').textContent = main.file.name;
      const files = [main.file, ...Object.values(externalData)];
      byId('source-size').textContent = showBytes(files.reduce((sum, { size }) => sum + size, 0));
      byId('inputs').replaceChildren(...(open.rows ?? []).map(({ item }) => item));
      byId('outputs').replaceChildren();
      byId('ship').hidden = true;
      byId('model').hidden = false;
    }
    if (!subject?.rows) throw new Error('Open a model first: an .onnx, .ort or .mote file.');
    for (const file of data) await distribute(subject.rows, file);
    await run(signal);
  });

byId('fill').append(...Object.keys(FILLS).map((name) => new Option(name)));
byId('language').append(...Object.keys(SNIPPETS).map((name) => element('option', {}, name)));
byId('fill').onchange = byId('weights').onchange = () => attempt(run);
byId('cancel').onclick = cancel;
byId('form').onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  attempt(run);
};
for (const chooser of [byId('files'), byId('folder')]) {
  chooser.onchange = () => {
    if (chooser.files.length) take(chosenFiles(chooser.files));
    chooser.value = '';
  };
}
byId('example').onclick = () =>
  take(
    fetch('../../examples/model/model.onnx').then(async (response) =>
      chosenFiles([new File([await response.blob()], 'fashion.onnx')]),
    ),
  );
for (const type of /** @type {const} */ (['dragover', 'dragleave', 'drop'])) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    const row = subject?.rows?.find(({ item }) => item.contains(event.target));
    for (const each of document.querySelectorAll('.over')) each.classList.remove('over');
    if (type === 'dragover') (row?.item ?? byId('drop')).classList.add('over');
    if (type === 'drop') take(droppedFiles(event.dataTransfer), row);
  });
}
