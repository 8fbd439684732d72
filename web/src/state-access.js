// What mote-onnx/ort needs of a model's state. It is bundled apart, so it finds this on the model, under a symbol.
/** @import { Instance } from './instance.js' */
/** @import { Guard } from './model.js' */
/** @import { Binding, Session } from './session.js' */
import { ERROR, RECORD } from './instance.js';
import { undoRun } from './state.js';

export const STATE_ACCESS = Symbol.for('mote-onnx.state');

/** By the result of mote_state_change. */
const CHANGES = /** @type {const} */ (['replaced', 'extended', 'untouched']);

/** @typedef {ReturnType<typeof stateAccess>} StateAccess */

/** @param {Guard} guard */
export function stateAccess(guard) {
  /** @type {<Result>(action: (input: Binding, output: Binding, instance: Instance, session: Session) => Result) => (name: string) => Result} */
  const onInput = (action) => (name) =>
    guard.use((session, instance) => {
      const input = /** @type {Binding} */ (session.stateInputs?.find(({ port }) => port.name === name));
      return action(input, /** @type {Binding} */ (input.partner), instance, session);
    });
  return {
    pairs: () =>
      guard.use(({ stateInputs = [] }) =>
        stateInputs.flatMap(({ plain, port, partner }) =>
          plain && partner ? [{ input: port.name, output: partner.port.name }] : [],
        ),
      ),
    /** A copy of what the finished run began with, or else of what the next one will. */
    read: onInput(({ index, port }, _, instance) => {
      while (instance.mustRepeat(instance.exports.mote_state_read(instance.model, index, RECORD, ERROR)));
      const { data, dims } = instance.tensor();
      return { type: port.type, data: data.slice(), dims };
    }),
    readOutput: onInput((_, output, __, session) => session.read(output)),
    /** What the finished run has done to the state, and the shape of its output. */
    afterRun: onInput(({ index, port }, _, instance) => {
      const change = CHANGES[instance.exports.mote_state_change(instance.model, index, RECORD)];
      return { change, type: port.type, dims: instance.tensor().dims };
    }),
    /** Lets `look` see the finished run, and then makes its results the state, unless that throws.
     * @param {() => void} look */
    conclude: (look) =>
      guard.use((_, instance) => {
        try {
          look();
          instance.cancel();
        } catch (error) {
          undoRun(instance);
          throw error;
        }
      }),
  };
}
