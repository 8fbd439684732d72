/** @import { ErrorCode, MoteError } from '../types/index.js' */

/**
 * @param {ErrorCode} code
 * @param {string} message
 * @param {unknown} [cause]
 * @returns {MoteError}
 */
export function moteError(code, message, cause) {
  const error = new Error(message, cause === undefined ? undefined : { cause });
  return Object.assign(error, { name: /** @type {const} */ ('MoteError'), code });
}

/** @param {any} error */
export const messageOf = (error) => String(error?.message ?? error);

/** The name of a value's class. Unlike `instanceof`, it works across frames and `vm` contexts.
 * @param {unknown} value */
export const classOf = (value) => Object.prototype.toString.call(value).slice(8, -1);

/** @param {readonly unknown[]} dims */
export const showDims = (dims) => `[${dims.map((size) => String(size ?? '?')).join(', ')}]`;

/** @param {any} value */
export const isSize = (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 31;
