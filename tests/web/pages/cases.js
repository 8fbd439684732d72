// Runs a folder in the ONNX backend-test layout, in a page or under Node.js.

const STORAGE = { 1: ['float32', Float32Array], 6: ['int32', Int32Array], 7: ['int64', BigInt64Array] };

/** A TensorProto whose elements are in raw_data. */
export function parseTensor(bytes) {
  let at = 0;
  const number = () => (bytes[at] < 128 ? bytes[at++] : (bytes[at++] & 127) + 128 * number());
  const fields = { 1: [] };
  while (at < bytes.length) {
    const tag = number();
    const value = number();
    (fields[tag >> 3] ??= []).push(tag & 7 ? bytes.subarray(at, (at += value)) : value);
  }
  const [type, Storage] = STORAGE[fields[2][0]];
  return { type, dims: fields[1], data: new Storage(new Uint8Array(fields[9][0]).buffer) };
}

/** `read` gives a file of the case, by its path. */
export async function readSet(ports, stem, read) {
  const entries = ports.map(async ({ name }, index) => [name, parseTensor(await read(`${stem}_${index}.pb`))]);
  return Object.fromEntries(await Promise.all(entries));
}

/** Throws at the first wrong value, and otherwise tells how many it compared. */
export async function checkCase(model, sets, read) {
  const { rtol = 1e-3, atol = 1e-7 } = JSON.parse(new TextDecoder().decode(await read('data.json')));
  let compared = 0;
  for (const set of sets) {
    const outputs = await model.run(await readSet(model.inputs, `${set}/input`, read));
    for (const [name, expected] of Object.entries(await readSet(model.outputs, `${set}/output`, read))) {
      const { data, dims } = outputs[name];
      if (String(dims) !== String(expected.dims)) throw new Error(`${set}: ${name} has the shape [${dims}]`);
      const wrong = expected.data.findIndex((want, i) => !(Math.abs(data[i] - want) <= atol + rtol * Math.abs(want)));
      if (wrong >= 0) throw new Error(`${set}: ${name}[${wrong}] is ${data[wrong]}, not ${expected.data[wrong]}`);
      compared += data.length;
    }
  }
  return compared;
}
