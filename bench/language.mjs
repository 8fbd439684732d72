// Measures what loading a language model and generating with it cost. docs/performance.md explains the figures.
/** @import { Model } from 'mote-onnx' */
import { execFile } from 'node:child_process';
import { createReadStream, statSync } from 'node:fs';
import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { load } from 'mote-onnx';
import { load as loadInWorker } from 'mote-onnx/worker';
import { serveFiles } from '../web/playground/server.mjs';
import { markdownTable } from './speed/report.mjs';

const USAGE = `usage: node bench/language.mjs MODEL.mote [MODEL.onnx]
MODEL takes input_ids and attention_mask, and was converted with --state auto --last logits:1. With the ONNX file, it also
measures what a conversion leaves behind.`;
const MIB = 2 ** 20;
const [SHORT, LONG, PROMPT] = [16, 2000, 1000];
const TIMED_TOKENS = 25;

/** The inputs for `count` tokens after `seen` others.
 * @type {(seen: number, count: number) => import('mote-onnx').Inputs} */
const tokens = (seen, count) => ({
  input_ids: {
    data: BigInt64Array.from({ length: count }, (_, at) => BigInt(100 + ((seen + at) % 900))),
    dims: [1, count],
  },
  attention_mask: { data: new BigInt64Array(seen + count).fill(1n), dims: [1, seen + count] },
});

/** A model with this many positions in its cache, which are made up: their values do not change the time.
 * @type {(file: string, positions: number) => Promise<() => number>} */
async function tokenTimer(file, positions) {
  const model = await load(file);
  const caches = model.inputs.flatMap(({ name, dims }) => {
    const shape = dims?.map((size, axis) => (typeof size === 'number' ? size : axis ? positions : 1)) ?? [];
    const data = new Float32Array(name.startsWith('past') ? shape.reduce((a, b) => a * b) : 0);
    return data.length ? [[name, { data: data.map((_, at) => (at % 17) / 17 - 0.5), dims: shape }]] : [];
  });
  model.run({ ...Object.fromEntries(caches), ...tokens(positions++, 1) });
  return () => {
    const inputs = tokens(positions++, 1);
    const start = performance.now();
    model.run(inputs);
    return performance.now() - start;
  };
}

/** Each runs in a process of its own.
 * @type {Record<string, (source: string) => Promise<number[]>>} */
const TRIALS = {
  load: (source) => loadingCost(load, source),
  worker: (source) => loadingCost(loadInWorker, source),
  async prompt(file) {
    return [(await load(file)).profile(tokens(0, PROMPT)).memoryBytes];
  },
  async token(file) {
    const timers = [await tokenTimer(file, SHORT), await tokenTimer(file, LONG)];
    const rounds = Array.from({ length: TIMED_TOKENS }, () => timers.map((time) => time()));
    return timers.map((_, which) => rounds.map((times) => times[which]).sort((a, b) => a - b)[TIMED_TOKENS >> 1]);
  },
};

/** The growth of the process at its peak and a second later, and the arena, for a model that runs one token.
 * @type {(open: (source: string, options: object) => Promise<any>, source: string) => Promise<number[]>} */
async function loadingCost(open, source) {
  // Node.js loads its HTTP client on first use.
  if (source.startsWith('http')) await (await fetch(new URL('/warm', source))).text();
  const before = process.memoryUsage.rss();
  /** @type {Model} */
  const model = await open(source, source.endsWith('.onnx') ? { state: 'auto' } : {});
  const { memoryBytes } = await model.profile(tokens(0, 1));
  const peak = 1024 * process.resourceUsage().maxRSS;
  await sleep(1000);
  const kept = process.memoryUsage.rss();
  model.dispose();
  return [peak - before, kept - before, memoryBytes];
}

/** @type {(name: string, source: string) => Promise<number[]>} */
async function trial(name, source) {
  const words = [import.meta.filename, '--trial', name, source];
  return JSON.parse((await promisify(execFile)(process.execPath, words)).stdout);
}

/** @type {(file: string, onnx?: string) => Promise<void>} */
async function report(file, onnx) {
  const { size } = statSync(file);
  const { origin, close } = await serveFiles({
    '/warm': 'warm',
    '/model.mote': (_, response) => createReadStream(file).pipe(response.writeHead(200, { 'content-length': size })),
  });
  const rows = [];
  for (const [label, name, source] of [
    ['a path', 'load', file],
    ['a URL', 'load', `${origin}/model.mote`],
    ['a path, in a worker', 'worker', file],
    ...(onnx ? [['ONNX', 'load', onnx]] : []),
  ]) {
    const [peak, kept, arena] = await trial(name, source);
    rows.push([label, ...[peak, kept].map((bytes) => (bytes / (size + arena)).toFixed(2))]);
  }
  close();
  console.log(`${cpus()[0].model}, Node.js ${process.version}, a file of ${(size / MIB).toFixed(0)} MiB\n`);
  console.log(markdownTable([['loaded from', 'peak / (file + arena)', 'kept / (file + arena)'], ...rows]));
  const [short, long] = await trial('token', file);
  console.log(
    `\nA token takes ${short.toFixed(1)} ms after ${SHORT} positions, and ${long.toFixed(1)} ms after ${LONG}: ${(long / short).toFixed(2)} times as long.`,
  );
  const [arena] = await trial('prompt', file);
  console.log(`A prompt of ${PROMPT} tokens needs an arena of ${(arena / MIB).toFixed(0)} MiB.`);
}

const [first, ...rest] = process.argv.slice(2);
if (first === '--trial') {
  console.log(JSON.stringify(await TRIALS[rest[0]](rest[1])));
} else if (first?.endsWith('.mote')) {
  await report(first, rest[0]);
} else {
  console.error(USAGE);
  process.exitCode = 2;
}
