// In a page, transformers.js chains each session's creation, and each run, onto the promise of the one before. A single
// rejection would therefore fail all that follow. So for its sessions a failure resolves, to an object that throws the
// error as soon as it is used, which transformers.js does at once.
/** @import * as Api from '../types/ort.js' */
import { asMoteError } from './errors.js';

let wasAskedForRelease = false;

/** `web` has no value on purpose: libraries that see one download that release's wasm files. */
export const versions = Object.defineProperty({ common: '1.30.0' }, 'web', {
  get: () => void (wasAskedForRelease = true),
  set(value) {
    Object.defineProperty(versions, 'web', { value });
  },
  configurable: true,
});

/** By what it does to `env` on being imported, and by the option that it gives every session.
 * @type {(env: typeof Api.env, options: Api.InferenceSession.SessionOptions) => boolean} */
export const isForTransformers = (env, options) =>
  wasAskedForRelease && env.webgpu.powerPreference === 'high-performance' && 'logSeverityLevel' in options;

/** @type {(error: unknown) => any} */
export function failingLater(error) {
  const fail = () => {
    throw asMoteError(error, 'INVALID_INPUT');
  };
  return new Proxy({}, { get: (_, name) => (name === 'then' ? undefined : fail()), set: fail, ownKeys: fail });
}
