// mote-onnx/ort: the interface of onnxruntime-web, over mote.
/** @import { LoadOptions, Model, Port, Source } from '../types/index.js' */
/** @import * as Api from '../types/ort.js' */
/** @import { WorkerModel } from '../types/worker.js' */
import { asMoteError, classOf, moteError } from './errors.js';
import { load } from './index.js';
import { checkKeys, refuseOption } from './options.js';
import { Caches } from './ort-cache.js';
import { Tensor } from './ort-tensor.js';
import { failingLater, isForTransformers, versions } from './ort-transformers.js';
import { gatherForConverter, isMoteFile, withStream } from './source.js';
import { STATE_ACCESS } from './state-access.js';

export { Tensor };

/** @type {typeof Api.env} */
export const env = { wasm: {}, webgl: {}, webgpu: {}, versions, logLevel: 'warning' };

/** @type {(port: Port) => Api.InferenceSession.ValueMetadata} */
const metadataOf = ({ name, kind, type, dims }) =>
  kind === 'tensor'
    ? { name, isTensor: true, type, shape: dims?.map((size) => size ?? '') ?? [] }
    : { name, isTensor: false };

/** @type {(value: any) => any} */
function toOrtValue(value) {
  if (Array.isArray(value)) return value.map(toOrtValue);
  return !(value instanceof Tensor) && value?.data ? new Tensor(value.type, value.data, value.dims) : value;
}

/** onnxruntime does not check a scalar input's shape, so its users often give one as [1].
 * @type {(feeds: any, inputs: readonly Port[]) => any} */
function withTrueScalars(feeds, inputs) {
  for (const { name, kind, dims } of inputs) {
    const given = kind === 'tensor' && dims?.length === 0 && feeds?.[name];
    if (given?.data?.length === 1) feeds = { ...feeds, [name]: { type: given.type, data: given.data, dims } };
  }
  return feeds;
}

/** @type {(source: Source, options: Api.InferenceSession.SessionOptions) => Promise<Model | WorkerModel>} */
async function open(source, sessionOptions) {
  // Other keys are onnxruntime's own, so only a near miss is worth a warning.
  checkKeys(sessionOptions, ['externalData', 'freeDimensionOverrides'], 3);
  const { externalData, freeDimensionOverrides, executionProviders } = sessionOptions;
  if (externalData && !Array.isArray(externalData))
    refuseOption(`externalData must be a list, not ${classOf(externalData)}`);
  const files = (externalData ?? []).map((file) =>
    typeof file === 'string' ? [file, file] : [file?.path, file?.data],
  );
  const { numThreads, proxy } = env.wasm;
  const state = /** @type {any} */ (proxy ? undefined : 'where possible');
  // As in onnxruntime-node, whose name for the processor this is.
  const providers = [executionProviders ?? []].flat().map((/** @type {any} */ each) => each?.name ?? each);
  const native = providers.find((name) => name === 'cpu' || name === 'wasm') === 'cpu';
  /** @type {LoadOptions} */
  const options = { threads: numThreads || 1, native, externalData: Object.fromEntries(files), state };
  const loadModel = proxy ? (await import('./worker.js')).load : load;
  const overrides = Object.entries(freeDimensionOverrides ?? {});
  if (!overrides.length) return loadModel(source, options);
  const [bytes] = await withStream(source, undefined, async (stream) => gatherForConverter([stream]));
  if (isMoteFile(bytes)) return loadModel(bytes, options);

  const { convert } = await import('./convert.js');
  const loadWith = async (/** @type {[string, number][]} */ dims) =>
    loadModel(
      await convert(bytes, { externalData: options.externalData, dims: Object.fromEntries(dims), state }),
      options,
    );
  try {
    return await loadWith(overrides);
  } catch (/** @type {any} */ error) {
    if (error.code !== 'INVALID_OPTION') throw error;
    // mote refuses a name that the model does not have, where onnxruntime ignores it.
    const { inputs, dispose } = await loadWith([]);
    dispose();
    return loadWith(overrides.filter(([name]) => inputs.some(({ dims }) => dims?.includes(name))));
  }
}

export class InferenceSession {
  #model;
  #caches;
  #failsLater = false;

  /** @param {Model | WorkerModel} model */
  constructor(model) {
    this.#model = model;
    const state = /** @type {any} */ (model)[STATE_ACCESS];
    this.#caches = state && new Caches(state);
    this.inputNames = model.inputs.map(({ name }) => name);
    this.outputNames = model.outputs.map(({ name }) => name);
    this.inputMetadata = model.inputs.map(metadataOf);
    this.outputMetadata = model.outputs.map(metadataOf);
  }

  /** @type {(source: any, ...rest: any[]) => Promise<InferenceSession>} */
  static async create(source, ...rest) {
    const [byteOffset, byteLength] = rest.filter((argument) => typeof argument === 'number');
    const options = rest.find((argument) => typeof argument === 'object') ?? {};
    const failsLater = isForTransformers(env, options);
    try {
      if (byteOffset !== undefined) source = new Uint8Array(source, byteOffset, byteLength);
      const session = new InferenceSession(await open(source, options));
      session.#failsLater = failsLater;
      return session;
    } catch (error) {
      if (failsLater) return failingLater(error);
      throw asMoteError(error, 'INVALID_OPTION');
    }
  }

  /** The second argument is fetches if it names an output, and otherwise run options, which are ignored.
   * @type {(feeds: any, fetches?: any) => Promise<Record<string, any>>} */
  run(feeds, fetches) {
    return this.#run(feeds, fetches).catch((error) => {
      if (this.#failsLater) return failingLater(error);
      throw asMoteError(error, 'INVALID_INPUT');
    });
  }

  /** @type {(feeds: any, fetches?: any) => Promise<Record<string, any>>} */
  async #run(feeds, fetches) {
    const named =
      fetches && (Array.isArray(fetches) ? fetches : this.outputNames.filter((name) => Object.hasOwn(fetches, name)));
    const inputs = withTrueScalars(feeds, this.#model.inputs);
    const outputs = named?.length ? named : this.outputNames;
    const { run } = this.#model;
    const result = await (this.#caches ? this.#caches.run(inputs, outputs, run) : run(inputs, { outputs }));
    for (const name of Object.keys(result)) {
      const value = toOrtValue(result[name]);
      const target = named?.length && fetches[name];
      if (target instanceof Tensor) {
        if (target.type !== value?.type || target.size !== value.size) {
          throw moteError('INVALID_OPTION', `output "${name}" is ${value?.type} [${value?.dims}], unlike its fetch`);
        }
        if (Array.isArray(value.data)) Object.assign(target.data, value.data);
        else target.data.set(value.data);
      }
      result[name] = target instanceof Tensor ? target : value;
    }
    return result;
  }

  async release() {
    try {
      this.#caches?.release();
    } finally {
      this.#model.dispose();
    }
  }

  startProfiling() {}

  endProfiling() {}
}

export default { InferenceSession, Tensor, env };
