// What is measured. Each section gives a table.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { multiplyAddsOf, prepareCase, prepareFloat16Case, scratchFile } from './cases.mjs';
import { ROOT, chromiumVersion, inChromium, inNode } from './hosts.mjs';
import { PEAK_MULTIPLY_ADDS, peakModule } from './peak.mjs';

/**
 * @typedef {import('./trial.js').Trial} Trial
 * @typedef {import('./trial.js').Figures} Figures
 * @typedef {import('./cases.mjs').Case} Case
 * @typedef {{ folders: string[], large: string[], decoders: string[], float16: string[], rounds: number, seconds: number }} Settings
 * @typedef {{ rows: string[][], host?: string, peer?: string, speedUps?: [string, number][] }} Table
 */

/** @type {Map<string, Promise<Case>>} */
const prepared = new Map();
/** @type {(folder: string) => Promise<Case>} */
function caseAt(folder) {
  const found = prepared.get(folder) ?? prepareCase(folder);
  prepared.set(folder, found);
  return found;
}

/** @type {(value: number) => string} */
const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 4 });
/** @type {(value: number) => string} */
const times = (value) => `${value.toFixed(value < 10 ? 2 : 1)}×`;
/** @type {(values: number[]) => number} */
const geometricMean = (values) => values.reduce((product, value) => product * value ** (1 / values.length), 1);

/** @type {(of: Case, engine: keyof Case['models'], settings: Settings, more?: Partial<Trial>) => Trial} */
const trialOf = ({ models, data }, engine, { seconds }, more) => ({
  engine,
  model: models[engine],
  ...data,
  threads: 1,
  seconds,
  ...more,
});

/** @type {(of: Case, settings: Settings, more: Partial<Trial>) => Trial[]} */
function pairOf(model, settings, more) {
  return [trialOf(model, 'mote', settings, more), trialOf(model, 'peer', settings, more)];
}

/** Takes the trials in turn, so that a change in the machine's speed meets them all, and keeps each one's best.
 * @type {(trials: Trial[], rounds: number, host?: typeof inNode) => Promise<Figures[]>} */
async function alternate(trials, rounds, host = inNode) {
  const best = trials.map(() => ({ latency: Infinity, cold: Infinity, memory: Infinity }));
  for (let round = 0; round < rounds; ++round) {
    for (const [index, trial] of trials.entries()) {
      const figures = await host(trial);
      for (const key of /** @type {const} */ (['latency', 'cold', 'memory'])) {
        best[index][key] = Math.min(best[index][key], figures[key]);
      }
    }
  }
  return best;
}

const TITLES = { latency: 'Latency, ms', cold: 'Cold start, ms', memory: 'Added memory, MiB' };

/**
 * @param {string[]} folders
 * @param {Settings} settings
 * @param {{ keys?: (keyof Figures)[], host?: typeof inNode } & Partial<Trial>} how
 * @returns {Promise<Table>}
 */
async function besidePeer(folders, settings, { keys = ['latency'], host, ...more } = {}) {
  const rows = [['Model', ...keys.flatMap((key) => [TITLES[key], 'Peer', 'Ratio'])]];
  /** @type {[string, number][]} */
  const speedUps = [];
  /** @type {number[][]} */
  const ratios = keys.map(() => []);
  for (const folder of folders) {
    const model = await caseAt(folder);
    const [ours, peer] = await alternate(pairOf(model, settings, more), settings.rounds, host);
    keys.forEach((key, index) => ratios[index].push(peer[key] / ours[key]));
    speedUps.push([model.name, peer.latency / ours.latency]);
    const cells = keys.flatMap((key) => [figure(ours[key]), figure(peer[key]), times(peer[key] / ours[key])]);
    rows.push([model.name, ...cells]);
  }
  rows.push(['Geometric mean', ...ratios.flatMap((list) => ['', '', `**${times(geometricMean(list))}**`])]);
  return { rows, speedUps };
}

/** It comes with the packages that `scripts/test js` installs. */
function findNativePeer() {
  const folder = join(ROOT, 'tests/web/integrations/node_modules/onnxruntime-node');
  const { version, main } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return { url: pathToFileURL(join(folder, main)).href, title: `onnxruntime-node ${version}` };
}

/** @type {(settings: Settings) => Promise<Table>} */
async function besideNativePeer(settings) {
  const { url, title } = findNativePeer();
  const folders = [...settings.folders, ...settings.large, ...settings.decoders];
  const one = await besidePeer(folders, settings, { nativePeer: url });
  const two = await besidePeer(folders, settings, { nativePeer: url, threads: 2 });
  two.rows[0][1] = 'Two threads, ms';
  return { rows: one.rows.map((row, index) => [...row, ...two.rows[index].slice(1)]), peer: title };
}

/** One run of a decoder gives one token. @type {(settings: Settings) => Promise<Table>} */
async function tokensASecond(settings) {
  const rows = [['Tokens a second', 'Node.js', 'Peer', 'Two threads', 'Peer', 'Chromium', 'Peer']];
  for (const folder of settings.decoders) {
    const model = await caseAt(folder);
    /** @type {(threads: number, host: typeof inNode) => Promise<string[]>} */
    const rates = async (threads, host) => {
      const trials = pairOf(model, settings, { threads });
      return (await alternate(trials, settings.rounds, host)).map(({ latency }) => figure(1000 / latency));
    };
    rows.push([model.name, ...(await rates(1, inNode)), ...(await rates(2, inNode)), ...(await rates(1, inChromium))]);
  }
  return { rows, host: `Node.js ${process.versions.node} and ${chromiumVersion()}` };
}

/** The peak is one more trial, which takes turns with the model's. @type {(settings: Settings) => Promise<Table>} */
async function shareOfPeak(settings) {
  const rows = [['Model', 'M multiply-adds', 'Latency, ms', 'G a second', 'Peak, G a second', 'Share']];
  /** @type {Partial<Trial>} */
  const loop = { engine: 'peak', model: scratchFile(peakModule()), inputs: {}, outputs: {} };
  for (const folder of settings.folders) {
    const model = await caseAt(folder);
    const trials = [trialOf(model, 'mote', settings), trialOf(model, 'mote', settings, loop)];
    const [ours, best] = await alternate(trials, settings.rounds);
    const millions = (await multiplyAddsOf(model)) / 1e6;
    const [rate, peak] = [millions / ours.latency, PEAK_MULTIPLY_ADDS / 1e6 / best.latency];
    rows.push([model.name, ...[millions, ours.latency, rate, peak].map(figure), `${Math.round((100 * rate) / peak)}%`]);
  }
  return { rows };
}

/** @type {(settings: Settings) => Promise<Table>} */
async function float16Cost(settings) {
  const rows = [['Model', 'float32, ms', 'float16, ms', 'Ratio']];
  for (const folder of settings.float16) {
    const pair = [await caseAt(folder), await prepareFloat16Case(folder)];
    const [wide, narrow] = await alternate(pair.map((model) => trialOf(model, 'mote', settings)), settings.rounds);
    rows.push([pair[0].name, figure(wide.latency), figure(narrow.latency), times(narrow.latency / wide.latency)]);
  }
  return { rows };
}

/** Lengthens the first axis of a model's one input, and an image's last, where they are dynamic.
 * @type {(settings: Settings) => Promise<Table>} */
async function growth(settings) {
  const rows = [['Model', 'Ten times the', 'Latency', 'Added memory']];
  for (const folder of settings.folders) {
    const model = await caseAt(folder);
    const dims = (model.ports.length === 1 && model.ports[0].dims) || [];
    const axes = (dims.length === 4 ? [3, 0] : [0]).filter((axis) => axis in dims && typeof dims[axis] !== 'number');
    if (axes.length === 0) continue;
    const larger = axes.map((tenfold) => trialOf(model, 'mote', settings, { tenfold, outputs: {} }));
    const [base, ...grown] = await alternate([trialOf(model, 'mote', settings), ...larger], settings.rounds);
    for (const [index, { latency, memory }] of grown.entries()) {
      const what = axes[index] === 0 ? 'batch' : 'pixels';
      rows.push([model.name, what, times(latency / base.latency), times(memory / base.memory)]);
    }
  }
  return { rows };
}

/** @type {(settings: Settings) => Promise<Table>} */
async function size({ folders }) {
  /** @type {(folder: string, names: string[]) => number[]} */
  const gzipped = (folder, names) => names.map((name) => gzipSync(readFileSync(resolve(ROOT, folder, name))).length);
  const [peerWasm, ...peerScripts] = gzipped('node_modules/onnxruntime-web/dist', [
    'ort-wasm-simd-threaded.wasm',
    'ort-wasm-simd-threaded.mjs',
    'ort.wasm.min.mjs',
  ]);
  const peer = [peerWasm, peerScripts[0] + peerScripts[1]];
  const rows = [['Gzipped', 'Wasm, KB', 'JavaScript, KB', 'Together', 'Ratio']];
  /** @type {(title: string, sizes: number[]) => void} */
  const addRow = (title, [wasm, script]) => {
    const kilobytes = [wasm, script, wasm + script].map((bytes) => figure(bytes / 1e3));
    rows.push([title, ...kilobytes, times((peer[0] + peer[1]) / (wasm + script))]);
  };
  addRow('The peer', peer);
  addRow('The complete SIMD runtime', gzipped('dist', ['mote-simd.wasm', 'index.js']));
  for (const folder of folders) {
    const { name, models } = await caseAt(folder);
    const trimmed = `${models.mote}.trimmed`;
    execFileSync(process.execPath, [join(ROOT, 'cli/mote.mjs'), 'trim', models.mote, '-o', trimmed]);
    addRow(`Trimmed for ${name}`, gzipped(trimmed, ['mote-simd.wasm', 'mote.mjs']));
  }
  addRow('The converter, needed only to load ONNX', gzipped('dist', ['mote-converter.wasm', 'convert.js']));
  return { rows };
}

/** @type {Record<string, (settings: Settings) => Promise<Table>>} */
export const SECTIONS = {
  node: (settings) => besidePeer(settings.folders, settings, { keys: ['latency', 'cold', 'memory'] }),
  threads: (settings) => besidePeer(settings.folders, settings, { threads: 2 }),
  chromium: async (settings) => ({
    ...(await besidePeer(settings.folders, settings, { host: inChromium })),
    host: chromiumVersion(),
  }),
  large: (settings) => besidePeer(settings.large, settings),
  decoders: tokensASecond,
  native: besideNativePeer,
  peak: shareOfPeak,
  float16: float16Cost,
  growth,
  size,
};
