/** @import { ErrorCode, MoteError } from '../types/index.js' */

/**
 * @param {ErrorCode} code
 * @param {string} message
 * @param {unknown} [cause]
 * @param {ErrorConstructor} [Kind]
 * @returns {MoteError}
 */
export function moteError(code, message, cause, Kind = Error) {
  const error = new Kind(message, cause === undefined ? undefined : { cause });
  return Object.assign(error, { name: /** @type {const} */ ('MoteError'), code });
}

/** With that of its cause, which is where Node.js says why a fetch failed.
 * @param {any} error */
export function messageOf(error) {
  const [message, reason] = [String(error?.message ?? error), error?.cause?.message];
  return reason && !message.includes(reason) ? `${message}: ${reason}` : message;
}

/** Names what the engine itself has thrown: for an array too large to make, or for a value that cannot be used.
 * @type {(error: any, code: ErrorCode) => MoteError} */
export const asMoteError = (error, code) =>
  error?.name === 'MoteError'
    ? error
    : moteError(error?.name === 'RangeError' ? 'LIMIT_EXCEEDED' : code, messageOf(error), error);

/** The name of a value's class. Unlike `instanceof`, it works across frames and `vm` contexts.
 * @param {unknown} value */
export const classOf = (value) => Object.prototype.toString.call(value).slice(8, -1);

/** Any value at all, for a message.
 * @param {unknown} value */
export const show = (value) => (Object(value) === value ? classOf(value) : String(value));

/** @param {readonly unknown[]} dims */
export const showDims = (dims) => `[${dims.map((size) => show(size ?? '?')).join(', ')}]`;

/** @param {any} value */
export const isSize = (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 31;
