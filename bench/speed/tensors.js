// The tensors of a case folder.

/** @typedef {{ type: 'float32' | 'int32' | 'int64' | 'bool', data: any, dims: number[] }} Tensor */
/** The last is for a float output as a whole.
 * @typedef {{ rtol: number, atol: number, relative_rms?: number }} Tolerance */

/** @type {Record<number, [Tensor['type'], new (buffer: ArrayBuffer) => ArrayBufferView]>} */
const TYPES = {
  1: ['float32', Float32Array],
  6: ['int32', Int32Array],
  7: ['int64', BigInt64Array],
  9: ['bool', Uint8Array],
};
const FIELDS = { dims: 1, type: 2, rawData: 9 };
const LENGTH_DELIMITED = 2;

/** Reads a TensorProto that has raw_data, as onnx.numpy_helper writes it. @type {(bytes: Uint8Array) => Tensor} */
export function readTensor(bytes) {
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1, more = true; more; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      more = bytes[at++] > 127;
    }
    return value;
  };
  const dims = [];
  let code = 0;
  let raw;
  while (at < bytes.length) {
    const key = varint();
    const value = varint();
    if (key >> 3 === FIELDS.dims) dims.push(value);
    if (key >> 3 === FIELDS.type) code = value;
    if (key >> 3 === FIELDS.rawData) raw = new Uint8Array(bytes.subarray(at, at + value));
    if ((key & 7) === LENGTH_DELIMITED) at += value;
  }
  if (!TYPES[code] || !raw) throw new Error('a tensor is not float32, int32, int64 or bool with raw_data');
  const [type, Elements] = TYPES[code];
  return { type, data: new Elements(raw.buffer), dims };
}

/** @type {(tensor: Tensor, axis: number, times: number) => Tensor} */
export function repeatAlong({ type, data, dims }, axis, times) {
  const length = dims.slice(axis).reduce((product, size) => product * size, 1);
  const repeated = new data.constructor(data.length * times);
  for (let run = 0; run * length < repeated.length; ++run) {
    const first = Math.floor(run / times) * length;
    repeated.set(data.subarray(first, first + length), run * length);
  }
  return { type, data: repeated, dims: dims.with(axis, dims[axis] * times) };
}

/**
 * @param {Record<string, Tensor>} found
 * @param {Record<string, Tensor>} expected
 * @param {Tolerance} tolerance
 */
export function checkOutputs(found, expected, { rtol, atol, relative_rms: mostRms }) {
  for (const [name, { data, dims }] of Object.entries(expected)) {
    if (String(found[name].dims) !== String(dims)) throw new Error(`"${name}" is [${found[name].dims}], not [${dims}]`);
    const values = found[name].data;
    if (mostRms !== undefined && data instanceof Float32Array) {
      const error = data.reduce((sum, wanted, i) => sum + (values[i] - wanted) ** 2, 0);
      const size = data.reduce((sum, wanted) => sum + wanted ** 2, 0);
      if (error <= mostRms ** 2 * size) continue;
      throw new Error(`"${name}" has a relative error of ${Math.sqrt(error / size)}, above ${mostRms}`);
    }
    for (let i = 0; i < data.length; ++i) {
      const [value, wanted] = [Number(values[i]), Number(data[i])];
      if (value === wanted || Math.abs(value - wanted) <= atol + rtol * Math.abs(wanted)) continue;
      throw new Error(`element ${i} of "${name}" is ${value}, not ${wanted}`);
    }
  }
}
