// mote-onnx/convert
/** @import * as Api from '../types/convert.js' */
import { converterModule } from './converter-module.js';
import { checkOptions, runConverter } from './converter.js';
import { readOnnx, withStream } from './source.js';

/** @type {typeof Api.convert} */
export async function convert(source, options = {}) {
  checkOptions(options);
  const [module, [onnx, files]] = await Promise.all([
    converterModule(),
    withStream(source, undefined, (stream) => readOnnx(stream, options.externalData)),
  ]);
  return runConverter(module, onnx, files, options);
}
