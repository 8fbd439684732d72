/** @import { LoadOptions } from '../types/index.js' */
import { classOf, moteError, show } from './errors.js';

/** By mote::convert::AutoState. The last is for mote-onnx/ort.
 * @type {unknown[]} */
export const AUTO_STATES = [undefined, 'auto', 'where possible'];

/** @type {(problem: string) => never} */
export function refuseOption(problem) {
  throw moteError('INVALID_OPTION', problem);
}

/** How many letters must be added, removed or changed to turn one word into the other.
 * @type {(a: string, b: string) => number} */
function editDistance(a, b) {
  let row = [...b].map((_, index) => index + 1);
  [...a].forEach((letter, done) => {
    let left = done + 1;
    row = row.map(
      (above, at) => (left = Math.min(left + 1, above + 1, (row[at - 1] ?? done) + Number(letter !== b[at]))),
    );
  });
  return row[b.length - 1];
}

/** @type {Set<string>} */
const warned = /* @__PURE__ */ new Set();

/** Warns, once, of each key that is not known but is within `farthest` edits of one. Programs may rely on such keys
 * being ignored.
 * @type {(options: unknown, known: string[], farthest?: number) => void} */
export function checkKeys(options, known, farthest = Infinity) {
  for (const key in typeof options === 'object' ? options : {}) {
    if (known.includes(key) || warned.has(key + known)) continue;
    warned.add(key + known);
    const distances = known.map((name) => editDistance(key, name));
    const least = Math.min(...distances);
    if (least <= farthest) {
      console.warn(`mote ignores the unknown option "${key}"; the nearest is "${known[distances.indexOf(least)]}"`);
    }
  }
}

/** Checks the classes of those of these options that are given.
 * @type {(options: any, classes: Record<string, string>) => void} */
export function checkClasses(options, classes) {
  if (options === null) refuseOption('the options must be an object, not null');
  for (const name in classes) {
    const found = classOf(options[name]);
    if (options[name] && !found.endsWith(classes[name])) refuseOption(`${name} must be ${classes[name]}, not ${found}`);
  }
}

/** @param {Pick<LoadOptions, 'state' | 'cache'>} options */
export function checkModelOptions({ state, cache }) {
  const names = state && typeof state === 'object' ? Object.values(state) : undefined;
  if (state && !(names?.every((name) => typeof name === 'string') ?? AUTO_STATES.includes(state))) {
    refuseOption(`state must be 'auto', or an object that gives the name of an input for each output`);
  }
  if (cache && cache !== true && typeof cache !== 'string')
    refuseOption(`cache must be true or a name, not ${classOf(cache)}`);
}

/** @param {LoadOptions} options */
export function checkOptions(options) {
  checkClasses(options, { onProgress: 'Function', signal: 'AbortSignal' });
  if (HAS_STATE) checkModelOptions(options);
  if (!IS_LEAN) {
    const known =
      'threads deterministic native wasm externalData maxMemory maxLoopIterations seed state cache onProgress signal';
    checkKeys(options, known.split(' '));
  }
  /** @type {(name: 'threads' | 'maxMemory' | 'maxLoopIterations' | 'seed', least: number, most: number) => void} */
  const check = (name, least, most) => {
    const value = options[name];
    if (
      value !== undefined &&
      !(typeof value === 'number' && value === Math.floor(value) && value >= least && value <= most)
    ) {
      refuseOption(`${name} must be a whole number from ${least} to ${most}, not ${show(value)}`);
    }
  };
  check('threads', 1, Infinity);
  check('maxMemory', 1, Infinity);
  check('maxLoopIterations', 1, 2 ** 32 - 1);
  check('seed', 0, 2 ** 32 - 1);
}
