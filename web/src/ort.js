// mote-onnx/ort: the interface of onnxruntime-web, over mote.
/** @import { LoadOptions, Model, Port, Source } from '../types/index.js' */
/** @import * as Api from '../types/ort.js' */
/** @import { WorkerModel } from '../types/worker.js' */
import { moteError } from './errors.js';
import { load } from './index.js';
import { Tensor } from './ort-tensor.js';
import { isMoteFile, readBytes } from './source.js';

export { Tensor };

/** `versions.web` is left out on purpose: libraries that see it download that release's wasm files.
 * @type {typeof Api.env} */
export const env = { wasm: {}, webgl: {}, webgpu: {}, versions: { common: '1.30.0' }, logLevel: 'warning' };

/** @type {(port: Port) => Api.InferenceSession.ValueMetadata} */
const metadataOf = ({ name, kind, type, dims }) =>
  kind === 'tensor'
    ? { name, isTensor: true, type, shape: dims?.map((size) => size ?? '') ?? [] }
    : { name, isTensor: false };

/** @type {(value: any) => any} */
function toOrtValue(value) {
  if (Array.isArray(value)) return value.map(toOrtValue);
  return value?.data ? new Tensor(value.type, value.data, value.dims) : value;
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
async function open(source, { externalData = [], freeDimensionOverrides }) {
  const files = externalData.map((file) => (typeof file === 'string' ? [file, file] : [file.path, file.data]));
  /** @type {LoadOptions} */
  const options = { threads: env.wasm.numThreads || 1, externalData: Object.fromEntries(files) };
  const loadModel = env.wasm.proxy ? (await import('./worker.js')).load : load;
  const overrides = Object.entries(freeDimensionOverrides ?? {});
  if (!overrides.length) return loadModel(source, options);
  const bytes = await readBytes(source);
  if (isMoteFile([bytes])) return loadModel(bytes, options);

  const { convert } = await import('./convert.js');
  const loadWith = async (/** @type {[string, number][]} */ dims) =>
    loadModel(await convert(bytes, { externalData: options.externalData, dims: Object.fromEntries(dims) }), options);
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

  /** @param {Model | WorkerModel} model */
  constructor(model) {
    this.#model = model;
    this.inputNames = model.inputs.map(({ name }) => name);
    this.outputNames = model.outputs.map(({ name }) => name);
    this.inputMetadata = model.inputs.map(metadataOf);
    this.outputMetadata = model.outputs.map(metadataOf);
  }

  /** @type {(source: any, ...rest: any[]) => Promise<InferenceSession>} */
  static async create(source, ...rest) {
    const [byteOffset, byteLength] = rest.filter((argument) => typeof argument === 'number');
    if (byteOffset !== undefined) source = new Uint8Array(source, byteOffset, byteLength);
    return new InferenceSession(await open(source, rest.find((argument) => typeof argument === 'object') ?? {}));
  }

  /** The second argument is fetches if it names an output, and otherwise run options, which are ignored.
   * @type {(feeds: any, fetches?: any) => Promise<Record<string, any>>} */
  async run(feeds, fetches) {
    const named =
      fetches && (Array.isArray(fetches) ? fetches : this.outputNames.filter((name) => Object.hasOwn(fetches, name)));
    const inputs = withTrueScalars(feeds, this.#model.inputs);
    const result = await this.#model.run(inputs, named?.length ? { outputs: named } : undefined);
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
    this.#model.dispose();
  }

  startProfiling() {}

  endProfiling() {}
}

export default { InferenceSession, Tensor, env };
