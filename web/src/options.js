/** @import { LoadOptions } from '../types/index.js' */
import { moteError } from './errors.js';

/** @param {LoadOptions} options */
export function checkOptions({ threads, maxMemory, maxLoopIterations, seed }) {
  /** @type {(name: string, value: number | undefined, least: number, most: number) => void} */
  const check = (name, value, least, most) => {
    if (value !== undefined && !(value === Math.floor(Number(value)) && value >= least && value <= most)) {
      throw moteError('INVALID_OPTION', `${name} must be a whole number from ${least} to ${most}, not ${value}`);
    }
  };
  check('threads', threads, 1, Infinity);
  check('maxMemory', maxMemory, 1, Infinity);
  check('maxLoopIterations', maxLoopIterations, 1, 2 ** 32 - 1);
  check('seed', seed, 0, 2 ** 32 - 1);
}
