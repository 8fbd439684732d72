// The worker of corruption.test.mjs, which can be stopped if it hangs.
import { parentPort, workerData } from 'node:worker_threads';
import { load } from 'mote-onnx';
import { randomNumbers } from './models.mjs';

const EDGE_VALUES = [0, 1, 2, 3, 7, 8, 9, 127, 128, 255, 256, 65535, 65536, 2 ** 30, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1];

/** Damage to weights is harmless, so it is aimed at words that look like offsets, sizes and indices. */
function structuralWords(file) {
  const words = new Int32Array(file.buffer, 0, file.length >> 2);
  const places = [];
  words.forEach((word, index) => {
    if (Math.abs(word) < 2 ** 25 && (word || words[index - 1])) places.push(4 * index);
  });
  return places;
}

function damage({ file, places }, next) {
  const below = (limit) => Math.floor(next() * limit);
  if (next() < 0.05) return file.subarray(0, below(file.length));
  const copy = file.slice();
  const view = new DataView(copy.buffer);
  for (let edits = next() < 0.7 ? 1 : 2 + below(3); edits > 0; edits--) {
    const at = next() < 0.9 ? places[below(places.length)] : below(file.length - 4);
    const kind = below(4);
    if (kind === 0) copy[at + below(4)] ^= 1 << below(8);
    if (kind === 1) copy[at + below(4)] = below(256);
    if (kind === 2) view.setUint32(at, EDGE_VALUES[below(EDGE_VALUES.length)], true);
    if (kind === 3) view.setUint32(at, view.getUint32(at, true) + below(9) - 4, true);
  }
  return copy;
}

const { firstSeed, count, native } = workerData;
const subjects = workerData.subjects.map((subject) => ({ ...subject, places: structuralWords(subject.file) }));
for (let seed = firstSeed; seed < firstSeed + count; seed++) {
  const subject = subjects[seed % subjects.length];
  let model;
  try {
    model = await load(damage(subject, randomNumbers(seed)), { native, maxMemory: 2 ** 27, maxLoopIterations: 10_000 });
    model.run(subject.inputs);
    parentPort.postMessage({ outcome: 'result' });
  } catch (error) {
    const isOrderly = error.name === 'MoteError' && error.code !== 'CRASHED';
    parentPort.postMessage({ outcome: error.code, fault: !isOrderly && (error.cause ?? error).stack });
  }
  model?.dispose();
}
