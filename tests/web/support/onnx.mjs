// Writes small ONNX models, so that each test can show the model that it needs.

export const TYPE_NUMBERS = {
  float32: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int16: 5,
  int32: 6,
  int64: 7,
  string: 8,
  bool: 9,
  float16: 10,
  float64: 11,
  uint32: 12,
  uint64: 13,
  bfloat16: 16,
  float8e4m3fn: 17,
  float8e4m3fnuz: 18,
  float8e5m2: 19,
  float8e5m2fnuz: 20,
  uint4: 21,
  int4: 22,
  float4e2m1: 23,
  float8e8m0: 24,
  float6e2m3: 27,
  float6e3m2: 28,
  uint2: 25,
  int2: 26,
};

function varint(number) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(number));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

export const bytesOf = ({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength);

/** A protobuf message from `{ field number: value or list of values }`. */
function message(fields) {
  const encode = (field, value) => {
    if (typeof value === 'number') return [varint(field * 8), varint(value)];
    if (value instanceof Float32Array) return [varint(field * 8 + 5), bytesOf(value)];
    const bytes = Buffer.from(value);
    return [varint(field * 8 + 2), varint(bytes.length), bytes];
  };
  const entries = Object.entries(fields).filter(([, values]) => values !== undefined);
  return Buffer.concat(entries.flatMap(([field, values]) => [values].flat().flatMap((value) => encode(field, value))));
}

const pairs = (object) => Object.entries(object).map(([key, value]) => message({ 1: key, 2: value }));

export function tensorType(type, dims) {
  const dim = (size) => message(typeof size === 'number' ? { 1: size } : { 2: size ?? undefined });
  return message({ 1: message({ 1: TYPE_NUMBERS[type], 2: dims && message({ 1: dims.map(dim) }) }) });
}
export const floats = (...dims) => tensorType('float32', dims);
export const sequenceType = (item) => message({ 4: message({ 1: item }) });
export const mapType = (key, value) => message({ 5: message({ 1: TYPE_NUMBERS[key], 2: tensorType(value, []) }) });
export const optionalType = (content) => message({ 9: message({ 1: content }) });

/** With `location`, the elements are in that external file. */
const tensorProto = (name, { type, dims, data, location }) =>
  message({
    1: dims,
    2: TYPE_NUMBERS[type],
    8: name,
    ...(location ? { 13: pairs({ location }), 14: 1 } : { 9: bytesOf(data) }),
  });

function attribute([name, value]) {
  if (typeof value === 'string') return message({ 1: name, 4: value, 20: 3 });
  if (typeof value === 'number') return message({ 1: name, 3: value, 20: 2 });
  if (!Array.isArray(value)) return message({ 1: name, 6: graph(value), 20: 5 });
  return message(typeof value[0] === 'string' ? { 1: name, 9: value, 20: 8 } : { 1: name, 8: value, 20: 7 });
}

/** `op` may have a domain in front, as in ai.onnx.ml.ZipMap. The node is named after its first output. */
export function node(op, inputs, outputs, attributes = {}) {
  const dot = op.lastIndexOf('.');
  return message({
    1: inputs,
    2: outputs,
    3: `make_${outputs[0]}`,
    4: op.slice(dot + 1),
    5: Object.entries(attributes).map(attribute),
    7: op.slice(0, Math.max(dot, 0)),
  });
}

function graph({ nodes, inputs = {}, outputs, constants = {} }) {
  const initializers = Object.entries(constants).map(([name, tensor]) => tensorProto(name, tensor));
  return message({ 1: nodes, 2: 'test', 5: initializers, 11: pairs(inputs), 12: pairs(outputs) });
}

export function onnxModel({ metadata = {}, opset = 25, ...parts }) {
  const opsets = [
    message({ 1: '', 2: opset }),
    message({ 1: 'ai.onnx.ml', 2: 3 }),
    message({ 1: 'com.microsoft', 2: 1 }),
  ];
  return new Uint8Array(message({ 1: 12, 7: graph(parts), 8: opsets, 14: pairs(metadata) }));
}

/** Bytes that, put at the end of a model, add these parts to its graph: protobuf merges a field that comes twice. */
export const moreGraph = (parts) => message({ 7: graph(parts) });
