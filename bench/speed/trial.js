// One engine on one model, from its import to its steady speed. It runs in a fresh process or a fresh browser.
import { checkOutputs, readTensor, repeatAlong } from './tensors.js';

/**
 * @typedef {import('./tensors.js').Tensor} Tensor
 * @typedef {Record<string, Tensor>} Tensors
 * @typedef {object} Trial
 * @property {'mote' | 'peer' | 'peak'} engine
 * @property {string} model The file to load.
 * @property {Record<string, string>} inputs Files, by the tensor's name.
 * @property {Record<string, string>} outputs Those to check.
 * @property {import('./tensors.js').Tolerance} tolerance
 * @property {number} threads
 * @property {string} [nativePeer] The URL of onnxruntime-node, which is then the peer of mote's addon.
 * @property {number} seconds Of warming up; as much again is then timed.
 * @property {number} [tenfold] An axis of the inputs to make ten times as long.
 * @typedef {{ latency: number, cold: number, memory: number }} Figures Milliseconds, milliseconds and MiB.
 * @typedef {{ read: (file: string) => Promise<Uint8Array>, memory: () => number }} Host
 */

/** @typedef {(file: Uint8Array, trial: Trial) => Promise<(inputs: Tensors) => any>} Engine */

/** @type {Record<Trial['engine'], Engine>} */
const ENGINES = {
  async mote(file, { threads, nativePeer }) {
    const { load } = await import('mote-onnx');
    const model = await load(file, { threads, native: !!nativePeer });
    if (nativePeer && !model.native) throw new Error('mote has no addon for this platform');
    if (model.threads !== threads) throw new Error(`mote has ${model.threads} threads, not ${threads}`);
    return (inputs) => model.run(inputs);
  },
  async peer(file, { threads, nativePeer }) {
    /** @type {typeof import('onnxruntime-web')} */
    const ort = await import(nativePeer ?? 'onnxruntime-web');
    ort.env.wasm.numThreads = threads;
    const settings = { executionProviders: [nativePeer ? 'cpu' : 'wasm'], intraOpNumThreads: threads };
    const session = await ort.InferenceSession.create(file, { ...settings, logSeverityLevel: 3 });
    return (inputs) => {
      const feeds = Object.entries(inputs).map(([name, x]) => [name, new ort.Tensor(x.type, x.data, x.dims)]);
      return session.run(Object.fromEntries(feeds));
    };
  },
  async peak(file) {
    const { instance } = await WebAssembly.instantiate(new Uint8Array(file));
    return /** @type {() => void} */ (instance.exports.run);
  },
};

/** @type {(files: Record<string, string>, host: Host, tenfold?: number) => Promise<Tensors>} */
async function readTensors(files, host, tenfold) {
  /** @type {Tensors} */
  const tensors = {};
  for (const [name, file] of Object.entries(files)) {
    const tensor = readTensor(await host.read(file));
    tensors[name] = tenfold === undefined ? tensor : repeatAlong(tensor, tenfold, 10);
  }
  return tensors;
}

/** The least time of at least three calls. @type {(call: () => unknown, seconds: number) => Promise<number>} */
async function fastestOf(call, seconds) {
  let fastest = Infinity;
  const end = performance.now() + 1000 * seconds;
  for (let calls = 0; calls < 3 || performance.now() < end; ++calls) {
    const start = performance.now();
    await call();
    fastest = Math.min(fastest, performance.now() - start);
  }
  return fastest;
}

/** @type {(trial: Trial, host: Host) => Promise<Figures>} */
export async function runTrial(trial, host) {
  const inputs = await readTensors(trial.inputs, host, trial.tenfold);
  const expected = await readTensors(trial.outputs, host);
  const before = host.memory();
  const start = performance.now();
  const run = await ENGINES[trial.engine](await host.read(trial.model), trial);
  await run(inputs);
  const cold = performance.now() - start;

  const fastest = await fastestOf(() => run(inputs), trial.seconds);
  // A browser's clock is coarse, so quick runs are timed several at once.
  const batch = Math.ceil(1 / Math.max(fastest, 0.01));
  const fastestBatch = await fastestOf(async () => {
    for (let i = 0; i < batch; ++i) await run(inputs);
  }, trial.seconds);
  const memory = (host.memory() - before) / 2 ** 20;
  checkOutputs(await run(inputs), expected, trial.tolerance);
  return { latency: fastestBatch / batch, cold, memory };
}
