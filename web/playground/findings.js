// Puts a trace into words.
/** @import { NonFinite } from 'mote-onnx' */
import { rounded } from './page.js';

/** @param {NonFinite} found */
function describe({ value, node, op, index, operands, folded }) {
  const source = operands.length ? `, from ${operands.map(rounded).join(' and ')}` : '';
  const others = folded.length ? ` It also does the work of ${folded.map((name) => `"${name}"`).join(', ')}.` : '';
  return `${value} first appears in node "${node}" (${op}), at [${index.join(', ')}]${source}.${others}`;
}

/** A NaN comes first, since an infinity may be a harmless mask.
 * @type {(found: NonFinite | null, outputsAreFinite: boolean) => { text: string, isBad: boolean }} */
export function describeTrace(found, outputsAreFinite) {
  if (!found && outputsAreFinite)
    return { text: 'No node makes a NaN or an infinity from these inputs.', isBad: false };
  if (!found) return { text: 'An output is not finite, and that comes from an input or a constant.', isBad: true };
  const all = [found, ...(found.also ? [found.also] : [])];
  const lines = (Number.isNaN(found.value) ? all : all.reverse()).map(describe);
  return { text: [...lines, ...(outputsAreFinite ? ['All the outputs are finite.'] : [])].join('\n'), isBad: true };
}
