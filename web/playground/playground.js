/** @import { Inputs, NonFinite, Profile } from 'mote-onnx' */
/** @import { WorkerModel } from 'mote-onnx/worker' */
import { convert } from 'mote-onnx/convert';
import { load } from 'mote-onnx/worker';
import { drawSteps } from './chart.js';
import { byId, rounded, showBytes, showTime } from './page.js';
import { FILLS, inputRow, outputRow } from './ports.js';

const WARM_UP_MS = 300;
const MEASURING_MS = 700;
/** A little over that of the coarsest browser. */
const CLOCK_TICK_MS = 1.1;

/** @type {File[]} */
let files = [];
/** @type {WorkerModel | undefined} */
let model;
/** @type {ReturnType<typeof inputRow>[]} */
let rows = [];
let latest = new AbortController();

/** Does one thing that the user has asked for, in place of whatever came before.
 * @param {(signal: AbortSignal) => Promise<void>} task */
async function attempt(task) {
  latest.abort();
  const { signal } = (latest = new AbortController());
  byId('error').hidden = true;
  try {
    await task(signal);
  } catch (/** @type {any} */ error) {
    if (!signal.aborted) Object.assign(byId('error'), { hidden: false, textContent: error.message });
  }
  if (!signal.aborted) byId('status').textContent = '';
}

/** A mean, since a browser's clock is coarse, but without the runs that something else interrupted.
 * @param {number[]} times */
function typical(times) {
  const median = times.toSorted((a, b) => a - b)[(times.length - 1) >> 1];
  const calm = times.filter((time) => time <= 1.5 * median + CLOCK_TICK_MS);
  return calm.reduce((sum, time) => sum + time) / calm.length;
}

/** @type {(subject: WorkerModel, inputs: Inputs, milliseconds: number, signal: AbortSignal) => Promise<Profile>} */
async function meanProfile(subject, inputs, milliseconds, signal) {
  const end = performance.now() + milliseconds;
  /** @type {Profile[]} */
  const runs = [];
  do runs.push(await subject.profile(inputs));
  while (performance.now() < end && !signal.aborted);
  signal.throwIfAborted();
  runs[0].steps.forEach((step, index) => {
    step.milliseconds = typical(runs.map(({ steps }) => (steps[index] ?? step).milliseconds));
  });
  return runs[0];
}

/** @param {NonFinite | null} found */
function showTrace(found) {
  const source = found?.operands.length ? `, from ${found.operands.map(rounded).join(' and ')}` : '';
  const textContent = found
    ? `${found.value} first appears in node "${found.node}" (${found.op}), at [${found.index.join(', ')}]${source}.`
    : 'No node makes a NaN or an infinity from these inputs.';
  Object.assign(byId('trace'), { hidden: false, className: found ? 'notice bad' : 'notice', textContent });
}

/** @param {AbortSignal} signal */
async function measure(signal) {
  const subject = model;
  if (!subject) return;
  byId('status').textContent = 'Running…';
  byId('steps').hidden = byId('trace').hidden = true;
  byId('memory').textContent = byId('latency').textContent = '–';
  byId('outputs').replaceChildren(...subject.outputs.map((port) => outputRow(port)));

  const fill = FILLS[byId('fill').value];
  const inputs = Object.fromEntries(subject.inputs.map(({ name }, index) => [name, rows[index].make(fill)]));
  const outputs = await subject.run(inputs, { signal });
  await meanProfile(subject, inputs, WARM_UP_MS, signal);
  const { steps, memoryBytes } = await meanProfile(subject, inputs, MEASURING_MS, signal);
  byId('outputs').replaceChildren(...subject.outputs.map((port) => outputRow(port, outputs[port.name])));
  byId('memory').textContent = showBytes(memoryBytes);
  byId('latency').textContent = showTime(steps.reduce((sum, { milliseconds }) => sum + milliseconds, 0));
  byId('steps').hidden = false;
  drawSteps(steps);
  const found = await subject.trace(inputs);
  if (!signal.aborted) showTrace(found);
}

/** @param {AbortSignal} signal */
async function openModel(signal) {
  const main = files.find(({ name }) => /\.(onnx|mote)$/i.test(name)) ?? files[0];
  const isConverted = /\.mote$/i.test(main.name);
  byId('status').textContent = `Converting ${main.name}…`;
  byId('model').hidden = true;
  model?.dispose();
  model = undefined;

  const externalData = Object.fromEntries(files.filter((file) => file !== main).map((file) => [file.name, file]));
  const weights = byId('weights').value || undefined;
  const converted = isConverted
    ? main
    : new Blob([/** @type {any} */ (await convert(main, { externalData, weights }))]);
  model = await load(converted, { signal });

  const download = byId('download');
  URL.revokeObjectURL(download.href);
  Object.assign(download, { href: URL.createObjectURL(converted), download: main.name.replace(/(\.\w+)?$/, '.mote') });
  byId('weights').disabled = isConverted;
  byId('name').textContent = main.name;
  byId('source-size').textContent = showBytes(files.reduce((sum, { size }) => sum + size, 0));
  byId('mote-size').textContent = showBytes(converted.size);
  // Another choice of weights keeps the shapes that the user has typed.
  if (!rows.length) rows = model.inputs.map(inputRow);
  byId('inputs').replaceChildren(...rows.map(({ item }) => item));
  byId('model').hidden = false;
  await measure(signal);
}

/** @param {Iterable<File>} given */
function choose(given) {
  const chosen = [...given];
  if (!chosen.length) return;
  [files, rows] = [chosen, []];
  byId('weights').value = '';
  attempt(openModel);
}

byId('fill').append(...Object.keys(FILLS).map((name) => new Option(name)));
byId('fill').onchange = () => byId('form').requestSubmit();
byId('weights').onchange = () => attempt(openModel);
byId('form').onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  attempt(measure);
};
byId('files').onchange = () => {
  choose(byId('files').files);
  byId('files').value = '';
};
byId('example').onclick = () =>
  attempt(async () =>
    choose([new File([await (await fetch('../../examples/model/model.onnx')).blob()], 'fashion.onnx')]),
  );
for (const type of /** @type {const} */ (['dragover', 'dragleave', 'drop'])) {
  addEventListener(type, (event) => {
    event.preventDefault();
    byId('drop').classList.toggle('over', type === 'dragover');
    if (type === 'drop') choose(event.dataTransfer?.files ?? []);
  });
}
