// Small helpers for the playground and the demo. Text from a model only ever becomes text nodes.

/** @type {(id: string) => any} */
export const byId = (id) => document.getElementById(id);

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => any} */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {number} value */
export const rounded = (value) => String(Number(value.toPrecision(3)));

/** @param {number} bytes */
export const showBytes = (bytes) => (bytes < 999_500 ? `${rounded(bytes / 1e3)} KB` : `${rounded(bytes / 1e6)} MB`);

/** @param {number} milliseconds */
export const showTime = (milliseconds) =>
  milliseconds < 1 ? `${rounded(milliseconds * 1e3)} µs` : `${rounded(milliseconds)} ms`;

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share) || 0}%`;

/** An item of a `.bars` list.
 * @type {(label: (Node | string)[], figure: string, share: number) => HTMLElement} */
export function bar(label, figure, share) {
  const item = element('li', {}, element('span', {}, ...label), element('span', {}, figure));
  item.style.setProperty('--share', `${100 * share || 0}%`);
  return item;
}

/** @type {(text: string, options: string[], onchange: () => void) => { label: HTMLElement, select: HTMLSelectElement }} */
export function choice(text, options, onchange) {
  const select = element('select', { onchange }, ...options.map((name) => new Option(name)));
  return { label: element('label', { className: 'quiet' }, text, select), select };
}

/** @param {import('mote-onnx').Port} port */
export const portHeading = ({ name, kind, type }) => [
  element('b', {}, name),
  element('span', { className: 'quiet' }, kind === 'tensor' ? type : `${kind} of ${type}`),
];

/** @type {(blob: Blob, name: string) => void} */
export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
