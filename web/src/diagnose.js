// `trace` and `profile`, which a trimmed runtime leaves out. Neither advances a model's state.
/** @import { Inputs, NonFinite, Profile } from '../types/index.js' */
/** @import { Instance } from './instance.js' */
/** @import { Session } from './session.js' */
import { moteError } from './errors.js';
import { ERROR, RECORD } from './instance.js';
import { undoRun } from './state.js';
import { textAt } from './text.js';

const FINDING_BYTES = 128;

/** @type {(instance: Instance, offset: number) => string} */
const textField = ({ buffer }, offset) => textAt(new Uint8Array(buffer), new Uint32Array(buffer, RECORD + offset)[0]);

/** @type {(session: Session, instance: Instance, inputs: Inputs) => void} */
function begin(session, instance, inputs) {
  if (!instance.exports.mote_trace_both) throw moteError('UNSUPPORTED', 'a trimmed runtime cannot trace or profile');
  session.feed(inputs);
}

/** The mote_nonfinite at this place in the record.
 * @type {(instance: Instance, place: number) => NonFinite | null} */
function finding(instance, place) {
  const at = place * FINDING_BYTES;
  const [value, ...operands] = new Float64Array(instance.buffer, RECORD + at, 5);
  const [operandCount, rank, ...index] = new Uint32Array(instance.buffer, RECORD + at + 40, 10);
  if (value === 0) return null;
  const [node, op] = [textField(instance, at + 80), textField(instance, at + 84)];
  const [length] = new Uint32Array(instance.buffer, RECORD + at + 88, 1);
  const folded = Array.from({ length }, (_, name) => textField(instance, at + 92 + 4 * name));
  return { node, op, folded, value, index: index.slice(0, rank), operands: operands.slice(0, operandCount) };
}

/** @type {(session: Session, instance: Instance, inputs: Inputs) => NonFinite | null} */
export function trace(session, instance, inputs) {
  begin(session, instance, inputs);
  const found = () => {
    const [first, also] = [finding(instance, 0), finding(instance, 1)];
    return first && { ...first, ...(also && { also }) };
  };
  try {
    while (instance.mustRepeat(instance.exports.mote_trace_both(instance.model, RECORD, ERROR)));
  } catch (/** @type {any} */ error) {
    // A NaN is often why a later node fails.
    if (error.code !== 'RUN_FAILED' || !found()) throw error;
  } finally {
    session.cancel();
  }
  return found();
}

/** @type {(session: Session, instance: Instance, inputs: Inputs) => Profile} */
export function profile(session, instance, inputs) {
  begin(session, instance, inputs);
  const { exports, model } = instance;
  /** @type {Map<number, { milliseconds: number, visits: number }>} */
  const costs = new Map();
  let frameBytes = 0;
  const clock = globalThis.performance ?? Date;
  for (let isFinished = false; !isFinished;) {
    const index = exports.mote_profile_position(model);
    const start = clock.now();
    isFinished = session.advance(1);
    const elapsed = clock.now() - start;
    frameBytes = Math.max(frameBytes, exports.mote_profile_frame(model, index) >>> 0);
    const { milliseconds = 0, visits = 0 } = costs.get(index) ?? {};
    costs.set(index, { milliseconds: milliseconds + elapsed, visits: visits + 1 });
  }
  const memoryBytes = frameBytes + (exports.mote_profile_lasting(model) >>> 0);
  undoRun(instance);
  session.cancel();
  const steps = [...costs].flatMap(([index, { milliseconds, visits }]) => {
    if (!exports.mote_profile_step(model, index, RECORD)) return [];
    const [node, op, kernel] = [8, 12, 16].map((offset) => textField(instance, offset));
    return { node, op, kernel, milliseconds, multiplyAdds: visits * new Float64Array(instance.buffer, RECORD, 1)[0] };
  });
  return { steps, memoryBytes };
}
