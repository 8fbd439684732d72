// Times a model's steps.
/** @import { Inputs, Profile } from 'mote-onnx' */
/** @import { WorkerModel } from 'mote-onnx/worker' */

const WARM_UP_MS = 300;
const MEASURING_MS = 700;
/** A little over that of the coarsest browser. */
const CLOCK_TICK_MS = 1.1;

/** A mean, since a browser's clock is coarse, but without the runs that something else interrupted.
 * @param {number[]} times */
function typical(times) {
  const median = times.toSorted((a, b) => a - b)[(times.length - 1) >> 1];
  const calm = times.filter((time) => time <= 1.5 * median + CLOCK_TICK_MS);
  return calm.reduce((sum, time) => sum + time) / calm.length;
}

/** @type {(subject: WorkerModel, inputs: Inputs, milliseconds: number, signal: AbortSignal) => Promise<Profile>} */
async function meanProfile(subject, inputs, milliseconds, signal) {
  const end = performance.now() + milliseconds;
  /** @type {Profile[]} */
  const runs = [];
  do runs.push(await subject.profile(inputs));
  while (performance.now() < end && !signal.aborted);
  signal.throwIfAborted();
  runs[0].steps.forEach((step, index) => {
    step.milliseconds = typical(runs.map(({ steps }) => (steps[index] ?? step).milliseconds));
  });
  return runs[0];
}

/** @type {(subject: WorkerModel, inputs: Inputs, signal: AbortSignal) => Promise<Profile>} */
export async function steadyProfile(subject, inputs, signal) {
  await meanProfile(subject, inputs, WARM_UP_MS, signal);
  return meanProfile(subject, inputs, MEASURING_MS, signal);
}
