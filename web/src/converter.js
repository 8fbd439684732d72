// Drives web/converter/exports.cpp. Each conversion has an instance of its own, so that its memory goes back.
/** @import { ConvertOptions, Report } from '../types/convert.js' */
/** @import { ErrorCode } from '../types/index.js' */
import { ELEMENTS } from './elements.js';
import { asMoteError, classOf, isSize, messageOf, moteError, show, showDims } from './errors.js';
import { AUTO_STATES, checkClasses, checkKeys, checkModelOptions, refuseOption } from './options.js';
import { encodeText, textAt } from './text.js';
import { checkTensor, refuse } from './values.js';

/** By mote::convert::ErrorCode.
 * @type {ErrorCode[]} */
const CODES = ['INVALID_MODEL', 'UNSUPPORTED', 'INVALID_OPTION', 'INVALID_INPUT', 'LIMIT_EXCEEDED', 'RUN_FAILED'];
/** By mote::convert::WeightFormat. */
const WEIGHTS = [undefined, 'f16', 'bf16', 'int8', 'int4'];
const WASI_NOT_SUPPORTED = 52;

const OPTIONS = [
  ...'externalData shapes dims values outputs last state stream maxArena onReport onProgress'.split(' '),
  ...'weights calibrate io maxError keepFloat'.split(' '),
];

/** @param {ConvertOptions} options */
export function checkOptions(options) {
  checkClasses(options, { onProgress: 'Function', onReport: 'Function' });
  checkKeys(options, OPTIONS);
  checkModelOptions({ state: options.state });
  const { shapes, dims, values, outputs, last, weights, calibrate, io, maxError, keepFloat, maxArena } = options;
  if (!WEIGHTS.includes(weights)) refuseOption(`weights must be f16, bf16, int8 or int4, not ${show(weights)}`);
  if (![undefined, 'float32', 'int8'].includes(io)) refuseOption(`io must be float32 or int8, not ${show(io)}`);
  if (maxError !== undefined && !(typeof maxError === 'number' && maxError >= 0)) {
    refuseOption(`maxError must be a number, 0 or more, not ${show(maxError)}`);
  }
  if (keepFloat !== undefined && !(Array.isArray(keepFloat) && [...keepFloat].every((name) => typeof name === 'string'))) {
    refuseOption(`keepFloat must be an array of node names, not ${show(keepFloat)}`);
  }
  for (const [name, stream] of Object.entries(options.stream ?? {})) {
    if (!Number.isSafeInteger(stream?.axis) || !isSize(stream?.hop)) {
      refuseOption(`the stream "${name}" must have a whole axis and hop, as { axis: 1, hop: 320 }`);
    }
  }
  if (maxArena !== undefined && !(Number.isSafeInteger(maxArena) && maxArena > 0)) {
    refuseOption(`maxArena must be a whole number of bytes, not ${show(maxArena)}`);
  }
  if (calibrate !== undefined && !Object(calibrate)[Symbol.iterator]) {
    refuseOption(`calibrate must be a list of inputs by name, not ${classOf(calibrate)}`);
  }
  for (const [name, shape] of Object.entries(shapes ?? {})) {
    if (!Array.isArray(shape) || ![...shape].every((size) => size === null || size === -1 || isSize(size))) {
      refuseOption(
        `the shape for "${name}" must be an array of whole numbers or null, not ${showDims([shape].flat())}`,
      );
    }
  }
  const areNames = Array.isArray(outputs) && outputs.length && outputs.every((name) => typeof name === 'string');
  if (outputs !== undefined && !areNames) refuseOption('outputs must be a list of one or more names');
  for (const [option, byName] of Object.entries({ values, last })) {
    if (byName !== undefined && classOf(byName) !== 'Object') {
      refuseOption(`${option} must be an object with an entry for each name, not ${classOf(byName)}`);
    }
  }
  for (const [name, axis] of Object.entries(last ?? {})) {
    if (axis !== (axis | 0)) refuseOption(`the axis of "${name}" in last must be a whole number, not ${axis}`);
  }
  for (const [name, size] of Object.entries(dims ?? {})) {
    if (!isSize(size)) refuseOption(`the dimension "${name}" must be a whole number, not ${show(size)}`);
  }
}

/** A tensor for an input. Without a type it has that of its array, and without dims the converter finds them.
 * @type {(name: string, value: any, place?: string) => { type: number, data: ArrayBufferView, dims?: number[] }} */
function checkSample(name, value, place = 'of a calibration sample') {
  const data = value?.data ?? value;
  const found = Object.entries(ELEMENTS).find(([, element]) =>
    value?.type ? element.name === value.type : element.Storage.name === classOf(data),
  );
  if (!found || found[1].name === 'string') refuse({ name }, `${place} must be a tensor of numbers`);
  const element = found[1];
  const port = { name, kind: /** @type {const} */ ('tensor'), type: element.name, dims: [null] };
  const tensor = checkTensor({ port, index: 0, element, keyElement: element, kinds: [] }, value);
  return { type: Number(found[0]), data: tensor.data, dims: value.dims };
}

/** An entry of `values`. Plain numbers go in a type that holds them, and the converter casts them to the input's.
 * @type {(name: string, value: any) => { type: number, data: ArrayBufferView, dims: number[] }} */
function checkValue(name, value) {
  const given = value?.data ?? value;
  const list = [given].flat();
  const isPlain = !value?.type && list.every((entry) => ['number', 'bigint', 'boolean'].includes(typeof entry));
  const isWide = list.every((entry) => typeof entry === 'bigint');
  const data = !isPlain ? given : isWide ? BigInt64Array.from(list) : Float64Array.from(list, Number);
  const dims = value?.dims ?? (typeof given === 'object' ? [data?.length] : []);
  return { ...checkSample(name, { type: value?.type, data, dims }, 'in values'), dims };
}

/**
 * @param {WebAssembly.Module} module
 * @param {Uint8Array} onnx
 * @param {Map<string, Uint8Array>} files external data
 * @param {ConvertOptions} options
 */
export async function runConverter(module, onnx, files, options) {
  /** @type {Report} */
  const report = { outputs: [], layers: [], kept: [], notes: [] };
  let result = new Uint8Array();
  let written = 0;
  /** @type {Error | undefined} */
  let failure;
  let isInCallback = false;

  const memory = () => new Uint8Array(exports.memory.buffer);
  const text = (/** @type {number} */ address) => textAt(memory(), address >>> 0);
  /** @type {Map<string, string>} */
  const claims = new Map();
  const fileAt = (/** @type {number} */ address) => {
    const path = text(address);
    if (!path) return onnx;
    const exact = files.get(path) ?? files.get(`./${path}`);
    // A file picker gives no folders, so a bare name will do, but for one path only.
    const name = path.replace(/.*\//, '');
    if (exact && name !== path) return exact;
    if (!claims.has(name)) claims.set(name, path);
    return claims.get(name) === path ? (exact ?? files.get(name)) : undefined;
  };
  const push = (/** @type {ArrayBufferView} */ { buffer, byteOffset, byteLength }) => {
    const address = byteLength < 2 ** 31 && exports.push(byteLength) >>> 0;
    if (!address) throw moteError('LIMIT_EXCEEDED', `the converter has no memory for ${byteLength} more bytes`);
    memory().set(new Uint8Array(buffer, byteOffset, byteLength), address);
  };
  const pushNamed = (/** @type {string} */ name, /** @type {readonly number[]} */ numbers) => {
    push(encodeText(name));
    push(BigInt64Array.from(numbers, BigInt));
  };

  /** @type {Record<string, (...values: number[]) => unknown>} */
  const host = {
    file_size: (path) => fileAt(path)?.length ?? -1,
    read: (path, offset, into, size) => memory().set(fileAt(path)?.subarray(offset, offset + size) ?? [], into >>> 0),
    progress(stage, loaded, total) {
      isInCallback = true;
      options.onProgress?.({ stage: text(stage), loaded, total });
      isInCallback = false;
    },
    output_error: (name, error) => report.outputs.push({ name: text(name), error }),
    layer_error: (name, error) => report.layers.push({ name: text(name), error }),
    kept: (name, reason) => report.kept.push({ name: text(name), reason: text(reason) }),
    note: (note) => report.notes.push(text(note)),
    succeed(size) {
      try {
        result = new Uint8Array(size);
      } catch (error) {
        throw moteError('LIMIT_EXCEEDED', `there is no memory for a converted model of ${size} bytes`, error);
      }
    },
    write(address, size) {
      result.set(memory().subarray(address >>> 0, (address >>> 0) + size), written);
      written += size;
    },
    fail: (code, message) => (failure = moteError(CODES[code], text(message))),
  };
  // The C++ library links a few system calls, which a conversion never needs.
  const system = new Proxy(
    {},
    { get: (_, name) => () => (String(name).startsWith('environ') ? 0 : WASI_NOT_SUPPORTED) },
  );
  /** @type {any} */
  const exports = (await WebAssembly.instantiate(module, { host, env: system, wasi_snapshot_preview1: system }))
    .exports;

  try {
    exports._initialize();
    for (const [name, shape] of Object.entries(options.shapes ?? {})) {
      pushNamed(
        name,
        shape.map((size) => size ?? -1),
      );
      exports.fix_shape();
    }
    for (const [name, size] of Object.entries(options.dims ?? {})) {
      pushNamed(name, [size]);
      exports.fix_dim();
    }
    for (const [name, value] of Object.entries(options.values ?? {})) {
      const { type, data, dims } = checkValue(name, value);
      pushNamed(name, dims);
      push(data);
      exports.fix_value(type);
    }
    for (const name of options.outputs ?? []) {
      push(encodeText(name));
      exports.keep_output();
    }
    for (const [name, axis] of Object.entries(options.last ?? {})) {
      push(encodeText(name));
      exports.keep_last(axis);
    }
    if (typeof options.state === 'string') exports.find_state(AUTO_STATES.indexOf(options.state));
    for (const pair of Object.entries(typeof options.state === 'object' ? (options.state ?? {}) : {})) {
      for (const name of pair) push(encodeText(name));
      exports.pair_state();
    }
    for (const name of options.keepFloat ?? []) {
      push(encodeText(name));
      exports.keep_float();
    }
    if (options.onReport) exports.rank_layers();
    for (const [name, { axis, hop }] of Object.entries(options.stream ?? {})) {
      pushNamed(name, [axis, hop]);
      exports.stream();
    }
    if (options.maxArena !== undefined) exports.limit_arena(options.maxArena);
    if (options.calibrate) exports.calibrate();
    for (const sample of options.calibrate ?? []) {
      exports.add_sample();
      for (const [name, value] of Object.entries(sample ?? {})) {
        const { type, data, dims } = checkSample(name, value);
        pushNamed(name, dims ?? [-1]);
        push(data);
        exports.add_sample_input(type);
      }
    }
    exports.convert(WEIGHTS.indexOf(options.weights), options.io === 'int8', options.maxError ?? -1);
  } catch (error) {
    if (!(error instanceof WebAssembly.RuntimeError)) throw isInCallback ? error : asMoteError(error, 'INVALID_OPTION');
    throw moteError('CRASHED', `the converter crashed: ${messageOf(error)}`, error);
  }
  if (failure) throw failure;
  options.onReport?.(report);
  return result;
}
