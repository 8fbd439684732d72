import { load, toFloat16, type MoteError, type Value } from 'mote-onnx';
import { convert } from 'mote-onnx/convert';
import * as ort from 'mote-onnx/ort';
import { load as loadInWorker } from 'mote-onnx/worker';

const model = await load(await convert('model.onnx', { weights: 'f16' }), { threads: 2 });
export const dims: number[] = model.run({ x: { type: 'float16', data: toFloat16([1]), dims: [1] } }).y.dims;
export const absent: boolean = model.run<Value>({ x: new Float32Array(1), y: null }).z === null;
export const later: Promise<unknown> = (await loadInWorker('model.mote')).run({}, { signal: AbortSignal.abort() });
export const data: Float32Array = new ort.Tensor('float32', [1], [1]).data;
export const code: MoteError['code'] = 'INVALID_INPUT';
// @ts-expect-error: there is no such format
await convert('model.onnx', { weights: 'f8' });
export const download = [
  new Blob([await convert('model.onnx', { state: 'auto' })]),
  new Response(await convert('model.onnx')),
];
