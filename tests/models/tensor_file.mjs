// Reads the TensorProto files that cases.py writes, which hold raw_data or string_data, and the NumPy files
// that `mote run` writes.
import { readFileSync } from 'node:fs';

const [DIMS, DATA_TYPE, STRING_DATA, NAME, RAW_DATA] = [1, 2, 6, 8, 9];
const LENGTH_DELIMITED = 2;
const STRING = 8;
const TYPES = { 1: ['float32', Float32Array], 6: ['int32', Int32Array], 7: ['int64', BigInt64Array] };

function* fieldsOf(bytes) {
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (!(bytes[at++] & 128)) return value;
    }
  };
  while (at < bytes.length) {
    const key = varint();
    const value = varint();
    yield [key >> 3, (key & 7) === LENGTH_DELIMITED ? bytes.subarray(at, (at += value)) : value];
  }
}

/** Returns `[name, tensor]`. */
export function readTensor(path) {
  const fields = [...fieldsOf(readFileSync(path))];
  const all = (number) => fields.filter((field) => field[0] === number).map((field) => field[1]);
  const [name, dims, code] = [String(all(NAME)[0]), all(DIMS), all(DATA_TYPE)[0]];
  if (code === STRING) return [name, { type: 'string', data: all(STRING_DATA).map(String), dims }];
  const [type, Storage] = TYPES[code];
  return [name, { type, data: new Storage(new Uint8Array(all(RAW_DATA)[0] ?? []).buffer), dims }];
}

export function readNumPy(path) {
  const file = readFileSync(path);
  const start = 10 + file.readUInt16LE(8);
  const [, kind, width, shape] = /'descr': '<(\w)(\d+)'.*'shape': \((.*)\)/.exec(file.toString('latin1', 10, start));
  const dims = (shape.match(/\d+/g) ?? []).map(Number);
  const { buffer } = new Uint8Array(file.subarray(start));
  if (kind !== 'U') {
    const [type, Storage] = TYPES[{ f4: 1, i4: 6, i8: 7 }[kind + width]];
    return { type, data: new Storage(buffer), dims };
  }
  const text = (_, i) => String.fromCodePoint(...new Uint32Array(buffer, 4 * width * i, width)).replace(/\0+$/, '');
  return { type: 'string', data: Array.from({ length: buffer.byteLength / (4 * width) }, text), dims };
}
