// The other end of jobs.js. An import map does not reach a worker.
import { convert } from '../../dist/convert.js';
import { fit, readArrays, writeNpy } from './arrays.js';

export const JOBS = { convert, fit, readArrays, writeNpy };

onmessage = async ({ data: { name, operands, port } }) => {
  try {
    port.postMessage({ value: await /** @type {any} */ (JOBS)[name](...operands) });
  } catch (/** @type {any} */ error) {
    port.postMessage({ failure: { message: error.message, code: error.code } });
  }
};
