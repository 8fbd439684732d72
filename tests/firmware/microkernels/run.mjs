// usage: run.mjs PROGRAM.wasm
import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';

const bytes = readFileSync(process.argv[2]);
// Node.js 20 has relaxed SIMD only behind this flag, which later versions do not know.
if (!WebAssembly.validate(bytes)) setFlagsFromString('--experimental-wasm-relaxed-simd');
const write = (byte) => process.stdout.write(String.fromCharCode(byte));
const { instance } = await WebAssembly.instantiate(bytes, { env: { _ZN4mote5board10write_byteEh: write } });
instance.exports.check_microkernels();
