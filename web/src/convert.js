// mote-onnx/convert
/** @import * as Api from '../types/convert.js' */
import { converterModule } from './converter-module.js';
import { checkOptions, runConverter } from './converter.js';
import { readBytes, readFiles } from './source.js';

/** @type {typeof Api.convert} */
export async function convert(source, options = {}) {
  checkOptions(options);
  const [module, onnx, files] = await Promise.all([
    converterModule(),
    readBytes(source),
    readFiles(options.externalData),
  ]);
  return runConverter(module, onnx, files, options);
}
