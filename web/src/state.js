// Setting up the state that the runtime keeps. A runtime that was trimmed for models without state lacks these calls.
/** @import { LoadOptions } from '../types/index.js' */
/** @import { Instance } from './instance.js' */
/** @import { Binding } from './session.js' */
import { moteError } from './errors.js';
import { ERROR, RECORD } from './instance.js';
import { refuseOption } from './options.js';
import { find } from './values.js';

export const lackOfState = () => moteError('MISSING_KERNEL', 'this runtime was trimmed for models without state');

/** Makes partners of the ports that the file or the option pairs, and tells whether the file pairs any.
 * @type {(instance: Instance, inputs: Binding[], outputs: Binding[], state: LoadOptions['state']) => boolean} */
export function pairPorts(instance, inputs, outputs, state) {
  const { exports, model } = instance;
  /** @type {Binding[][]} */
  const pairs = [];
  while (exports.mote_stored_state?.(model, pairs.length, RECORD, RECORD + 4)) {
    const [output, input] = new Uint32Array(instance.buffer, RECORD, 2);
    pairs.push([outputs[output], inputs[input]]);
  }
  const hasStoredPairs = pairs.length > 0;
  if (state === 'auto' && !hasStoredPairs) refuseOption("state: 'auto' needs ONNX, or a file converted with it");
  for (const [from, to] of Object.entries(typeof state === 'string' ? {} : (state ?? {}))) {
    pairs.push([find(outputs, 'output', from, 'INVALID_OPTION'), find(inputs, 'input', to, 'INVALID_OPTION')]);
  }
  for (const [output, input] of pairs) {
    const isTaken = input.partner && input.partner !== output;
    if (isTaken || output.element !== input.element || output.kinds.length || input.kinds.length) {
      refuseOption(
        `state must pair two tensors of one type, once, unlike "${output.port.name}" and "${input.port.name}"`,
      );
    }
    if (!exports.mote_keep_state) throw lackOfState();
    while (instance.mustRepeat(exports.mote_keep_state(model, output.index, input.index, ERROR)));
    output.partner = input;
    input.partner = output;
  }
  return hasStoredPairs;
}

/** Gives up the latest run, even if it has finished: the state does not advance.
 * @param {Instance} instance */
export const undoRun = ({ exports, model }) => exports.mote_web_undo?.(model);
