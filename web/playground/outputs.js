// Shows an output: its values, its top classes or its picture, and how far smaller weights moved it.
/** @import { Port, Scalar, Tensor, Value } from 'mote-onnx' */
import { countOf } from '../src/elements.js';
import { job } from './jobs.js';
import { labelsFor } from './labels.js';
import { bar, element, portHeading, rounded, save } from './page.js';
import { pictureOf } from './pictures.js';

const SHOWN_VALUES = 200;
const SHOWN_ITEMS = 8;
const TOP_CLASSES = 5;

/** A tensor's elements as what they stand for.
 * @typedef {{ dims: number[], data: any, isWhole: boolean }} Readable */

/** @type {(port: Port, tensor: Tensor) => Promise<Readable>} */
async function readable({ name, scale, zeroPoint = 0 }, tensor) {
  const isWhole = /int|bool/.test(tensor.type);
  const isPlain = /^(float(32|64)|u?int(8|16|32|64)|bool|string)$/.test(tensor.type);
  /** @type {{ dims: number[], data: any }} */
  const { dims, data } = isPlain ? tensor : await job('fit', tensor, { name, type: isWhole ? 'int8' : 'float32' });
  if (!scale) return { dims, data, isWhole };
  return { dims, data: Float32Array.from(data, (stored) => scale * (Number(stored) - zeroPoint)), isWhole: false };
}

/** @param {Readable} values */
function rangeOf({ data, isWhole }) {
  let [least, most, nans, infinities] = [Infinity, -Infinity, 0, 0];
  for (const value of data) {
    if (Number.isNaN(value)) nans++;
    else if (value === Infinity || value === -Infinity) infinities++;
    else {
      if (value < least) least = value;
      if (value > most) most = value;
    }
  }
  const show = isWhole ? String : rounded;
  const span = least <= most && (least < most ? `from ${show(least)} to ${show(most)}` : show(least));
  const text = [span, nans && `${nans} NaN`, infinities && `${infinities} infinite`].filter(Boolean).join(', and ');
  return { least: Number(least), most: Number(most), isWhole, text, isFinite: !nans && !infinities };
}

/** @param {[label: string, score: number][]} scores */
function topClasses(scores) {
  const sum = scores.reduce((all, [, score]) => all + score, 0);
  const areChances = Math.abs(sum - 1) < 0.02 && scores.every(([, score]) => score >= 0);
  const sorted = scores.toSorted((a, b) => b[1] - a[1]);
  const [least, most] = areChances ? [0, 1] : [Math.min(0, sorted[sorted.length - 1][1]), sorted[0][1]];
  const bars = sorted
    .slice(0, TOP_CLASSES)
    .map(([label, score]) =>
      bar([label], areChances ? `${(100 * score).toFixed(1)}%` : rounded(score), (score - least) / (most - least)),
    );
  return element('ol', { className: 'bars wide' }, ...bars);
}

/** @param {Readable} values */
const isOneRow = ({ dims, data, isWhole }) => !isWhole && data.length > 1 && countOf(dims.slice(0, -1)) === 1;

/** @param {Readable} values */
function listing({ dims, data, isWhole }) {
  const show = (/** @type {any} */ value) =>
    typeof value === 'string' ? JSON.stringify(value) : String(isWhole ? value : Number(value.toPrecision(7)));
  const width = dims.at(-1) ?? 1;
  const words = Array.from(data.slice(0, SHOWN_VALUES), (value, at) => show(value) + ((at + 1) % width ? ', ' : '\n'));
  const rest = data.length > SHOWN_VALUES ? `… and ${(data.length - SHOWN_VALUES).toLocaleString('en')} more` : '';
  const text = element('pre', { tabIndex: 0 }, words.join('') + rest);
  const open = data.length <= 2 * TOP_CLASSES && !isOneRow({ dims, data, isWhole });
  return element('details', { className: 'wide', open }, element('summary', {}, 'Values'), text);
}

/** @type {(text: string, name: string, make: () => Promise<Blob> | Blob) => HTMLElement} */
function saveButton(text, name, make) {
  const onclick = async () => save(await make(), name);
  return element('button', { type: 'button', className: 'button', ariaLabel: `Download ${name}`, onclick }, text);
}

/** @param {unknown} value */
const jsonOf = (value) =>
  new Blob([JSON.stringify(value, (_, each) => (typeof each === 'bigint' ? String(each) : each))]);

/** @param {Readable} values */
const topOf = ({ data }) =>
  data.reduce(
    (/** @type {number} */ best, /** @type {number} */ value, /** @type {number} */ at) =>
      value > data[best] ? at : best,
    0,
  );

/** @type {(now: Readable, before: Readable) => string} */
function describeDrift(now, before) {
  if (String(now.dims) !== String(before.dims))
    return `with the weights as given, its shape is ${before.dims.join(' × ')}`;
  let [squares, errorSquares, largest, changed] = [0, 0, 0, 0];
  now.data.forEach((/** @type {any} */ value, /** @type {number} */ at) => {
    const was = before.data[at];
    if (Number.isFinite(was)) squares += was ** 2;
    if (value === was || Object.is(value, was)) return;
    changed++;
    const error = Math.abs(Number(value) - Number(was));
    [errorSquares, largest] = [errorSquares + error ** 2, Math.max(largest, error)];
  });
  if (!changed) return 'smaller weights did not move it';
  if (now.isWhole || Array.isArray(now.data)) return `smaller weights changed ${changed} of ${now.data.length} values`;
  if (!Number.isFinite(largest)) return 'smaller weights changed which values are finite';
  const top = !isOneRow(now)
    ? ''
    : topOf(now) === topOf(before)
      ? '; the top class is the same'
      : '; the top class changed';
  const share = rounded(100 * Math.sqrt(errorSquares / squares));
  return `smaller weights moved it by ${share}% (root mean square), and one value by ${rounded(largest)}${top}`;
}

/** @typedef {{ nodes: HTMLElement[], isFinite: boolean }} View */

/** @type {(port: Port, tensor: Tensor, metadata: Readonly<Record<string, string>>, before?: Tensor) => Promise<View>} */
async function tensorView(port, tensor, metadata, before) {
  const values = await readable(port, tensor);
  const isText = tensor.type === 'string';
  const range = rangeOf(isText ? { ...values, data: [] } : values);
  const nodes = [
    element('span', { className: 'shape' }, tensor.dims.join(' × ') || 'scalar'),
    element('span', { className: 'quiet wide' }, range.text),
  ];
  if (before)
    nodes.push(element('span', { className: 'drift wide' }, describeDrift(values, await readable(port, before))));
  const buttons = element('div', { className: 'row wide' });
  buttons.append(
    isText
      ? saveButton('Download .json', `${port.name}.json`, () => jsonOf(tensor))
      : saveButton('Download .npy', `${port.name}.npy`, () => job('writeNpy', tensor)),
  );
  const picture = isText ? undefined : pictureOf(values.dims, values.data, range);
  if (picture) {
    picture.canvas.ariaLabel = `${port.name} as a picture`;
    nodes.push(picture.canvas, element('span', { className: 'quiet wide' }, picture.caption));
    const png = () => new Promise((resolve) => picture.canvas.toBlob(resolve));
    buttons.append(saveButton('Download .png', `${port.name}.png`, png));
  } else if (!isText && range.isFinite && isOneRow(values)) {
    const labels = labelsFor(metadata, values.data.length);
    nodes.push(topClasses(Array.from(values.data, (score, at) => [labels?.[at] ?? `index ${at}`, Number(score)])));
  }
  return { nodes: [...nodes, listing(values), buttons], isFinite: range.isFinite };
}

/** @type {(port: Port, map: Map<Scalar, Scalar>) => View} */
function mapView({ name }, map) {
  const scores = [...map].map(([key, value]) => /** @type {[string, number]} */ ([String(key), Number(value)]));
  const button = saveButton('Download .json', `${name}.json`, () => jsonOf(Object.fromEntries(map)));
  const shown =
    [...map.values()].every(Number.isFinite) && map.size
      ? topClasses(scores)
      : element(
          'pre',
          { className: 'wide' },
          [...map]
            .slice(0, SHOWN_VALUES)
            .map((entry) => entry.join(': '))
            .join('\n'),
        );
  return { nodes: [shown, button], isFinite: ![...map.values()].some((value) => Number.isNaN(value)) };
}

/** The row of an output that has no value yet.
 * @param {Port} port */
export const emptyRow = (port) =>
  element(
    'li',
    {},
    ...portHeading(port),
    element('span', { className: 'shape' }, port.dims?.map((size) => size ?? '?').join(' × ') ?? '?'),
  );

/**
 * @param {Port} port
 * @param {Value} value
 * @param {Readonly<Record<string, string>>} metadata
 * @param {Value} [before] the same output with the weights as given
 */
export async function outputRow(port, value, metadata, before) {
  const [items, earlier] = [value, before].map((each) => (each ? [each].flat() : []));
  const views = await Promise.all(
    items
      .slice(0, SHOWN_ITEMS)
      .map((each, at) =>
        each instanceof Map
          ? mapView(port, each)
          : tensorView(port, each, metadata, /** @type {Tensor} */ (earlier[at])),
      ),
  );
  const note = !items.length
    ? 'empty'
    : items.length > SHOWN_ITEMS
      ? `the first ${SHOWN_ITEMS} of ${items.length}`
      : '';
  const heading = [...portHeading(port), element('span', { className: 'quiet' }, note)];
  return {
    item: element('li', {}, ...heading, ...views.flatMap(({ nodes }) => nodes)),
    isFinite: views.every(({ isFinite }) => isFinite),
  };
}
