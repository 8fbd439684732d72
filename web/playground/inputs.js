// A row of the form for each input: its open sizes, and where its values come from.
/** @import { Input, Port, Tensor } from 'mote-onnx' */
import { countOf } from '../src/elements.js';
import { kindOf } from './files.js';
import { job } from './jobs.js';
import { NORMALISATIONS, SAMPLE_RATES, decodePicture, decodeSound, layoutsOf } from './media.js';
import { pictureTensor, soundAxis, soundTensor } from './media.js';
import { choice, element, portHeading } from './page.js';
import { isFloat, madeUp, refuse, typed, wordsOf } from './values.js';

/** What to try for a length that the model leaves open, until it takes one. */
export const LENGTHS = [64, 512, 224, 16000];
const LONGEST_SIDE = 640;
/** Most networks halve a picture up to five times. */
const SIDE_UNIT = 32;

/** @type {(label: string, axis: number, rank: number, length: number) => number} */
function guessSize(label, axis, rank, length) {
  if (/batch/i.test(label) || (axis === 0 && rank > 1)) return 1;
  if (rank === 4) return /past/i.test(label) ? 0 : axis === 1 ? 3 : 224;
  return axis === rank - 1 ? length : 1;
}

/** The user's own data for an input. It sets the open sizes that it decides, and may offer choices.
 * @typedef {{ name: string, choices: HTMLElement[], make: () => Promise<Tensor> | Tensor }} Source */

export class InputRow {
  /** @type {Source | undefined} */
  #source;
  /** A number, or a field where the model leaves it open.
   * @type {(number | HTMLInputElement)[]} */
  #sizes;
  /** @type {Set<HTMLElement>} */
  #edited = new Set();
  #shape = element('span', { className: 'row shape' });
  #text;
  #own = element('div', { className: 'row wide', hidden: true });
  #chooser;
  #onChange;

  /**
   * @param {Port} port
   * @param {(task: () => Promise<void> | void) => void} onChange is given what to do before the model runs again
   */
  constructor(port, onChange) {
    this.port = port;
    this.#onChange = onChange;
    this.#sizes = (port.dims ?? [null]).map((size, axis) =>
      typeof size === 'number' ? size : this.#field(size, axis),
    );
    this.#showShape();
    this.guess(LENGTHS[0]);
    const isRate = /^(sr|sampl(e|ing)_?rate)$/i.test(port.name);
    this.#text = element('textarea', {
      rows: 1,
      ariaLabel: `${port.name}: values`,
      placeholder: isFloat(port) || port.scale ? 'made up, or type numbers' : 'type the values, or one for all',
      value: port.type === 'string' ? 'text' : isRate ? '16000' : isFloat(port) || port.scale ? '' : '1',
      oninput: () => this.#edited.add(this.#text),
    });
    this.#chooser = element('input', {
      type: 'file',
      ariaLabel: `${port.name}: choose a file`,
      onchange: () => {
        const [file] = this.#chooser.files;
        this.#chooser.value = '';
        if (file) onChange(() => this.take(file));
      },
    });
    const kinds = ['array', this.takes('picture') && 'picture', this.takes('sound') && 'sound'].filter(Boolean);
    const button = element('label', { className: 'button' }, `Choose ${kinds.join(' or ')}`, this.#chooser);
    this.item = element('li', {}, ...portHeading(port));
    if (port.kind === 'tensor') {
      this.item.append(this.#shape, element('div', { className: 'row wide' }, this.#text, button), this.#own);
    }
  }

  /** @type {(name: string | null, axis: number) => HTMLInputElement} */
  #field(name, axis) {
    const title = name ?? `axis ${axis}`;
    const field = element('input', { type: 'number', min: 0, title, ariaLabel: `${this.port.name}: ${title}` });
    field.oninput = () => this.#edited.add(field);
    return field;
  }

  #showShape() {
    const shown = this.#sizes.map((size) =>
      typeof size === 'number' ? String(size) : element('label', {}, element('small', {}, size.title), size),
    );
    this.#shape.replaceChildren(...(shown.length ? shown.flatMap((size) => [' × ', size]).slice(1) : ['scalar']));
  }

  get #fields() {
    return this.#sizes.filter((size) => typeof size !== 'number');
  }

  get dims() {
    return this.#sizes.map((size) => {
      if (typeof size === 'number') return size;
      const value = size.valueAsNumber;
      if (!Number.isInteger(value) || value < 0)
        refuse(this.port, `needs a whole number for the size of ${size.title}`);
      return value;
    });
  }

  /** What is still this page's guess, in words. */
  get guesses() {
    if (this.#source || this.port.kind !== 'tensor') return [];
    const { name } = this.port;
    return [
      ...(this.#fields.some((field) => !this.#edited.has(field)) ? [`the sizes of "${name}"`] : []),
      ...(this.#text.value && !this.#edited.has(this.#text) ? [`the value of "${name}"`] : []),
    ];
  }

  /** Fills in the sizes that the user has not.
   * @param {number} length */
  guess(length) {
    this.#sizes.forEach((size, axis, all) => {
      if (typeof size === 'number' || this.#edited.has(size)) return;
      size.value = String(guessSize(size.title, axis, all.length, length));
    });
  }

  /** @type {(axis: number, value: number) => void} */
  #setSize(axis, value) {
    const size = this.#sizes[axis];
    if (typeof size !== 'object') return;
    size.value = String(value);
    this.#edited.add(size);
  }

  /** @param {string} kind of a file */
  takes(kind) {
    if (this.port.kind !== 'tensor') return false;
    const isNumbers = isFloat(this.port) || this.port.scale || this.port.type === 'uint8';
    if (kind === 'picture') return Boolean(isNumbers) && Object.keys(layoutsOf(this.port.dims)).length > 0;
    return kind !== 'sound' || soundAxis(this.port) >= 0;
  }

  /** @param {number[]} dims */
  fits(dims) {
    const wanted = this.port.dims ?? dims;
    return (
      wanted.length === dims.length && wanted.every((size, axis) => typeof size !== 'number' || size === dims[axis])
    );
  }

  /** @param {File} file */
  async take(file) {
    const kind = await kindOf(file);
    if (!this.takes(kind)) refuse(this.port, `does not have the shape and type of a ${kind}`);
    if (kind === 'picture') return this.#use(await this.#picture(file));
    if (kind === 'sound') return this.#use(await this.#sound(file));
    const arrays = await readArrays(file);
    const found = arrays.length === 1 ? arrays[0] : arrays.find(({ name }) => name === this.port.name);
    if (!found) throw new Error(`${file.name}: there is no array named "${this.port.name}"`);
    return this.takeArray(file.name, found.tensor);
  }

  /** @type {(name: string, given: Tensor) => Promise<void>} */
  async takeArray(name, given) {
    if (!this.fits(given.dims)) {
      const wanted = this.port.dims?.map((size) => size ?? '?').join(', ');
      refuse(this.port, `must be [${wanted}], but ${name} has the shape [${given.dims.join(', ')}]`);
    }
    const tensor = await this.#fitted(given);
    if (!this.port.dims) {
      this.#sizes = tensor.dims.map((_, axis) => this.#field(null, axis));
      this.#showShape();
    }
    tensor.dims.forEach((size, axis) => this.#setSize(axis, size));
    this.#use({ name, choices: [], make: () => tensor });
    for (const field of this.#fields) field.readOnly = true;
  }

  /** @type {(file: File) => Promise<Source>} */
  async #picture(file) {
    const image = await decodePicture(this.port, file);
    const layouts = layoutsOf(this.port.dims);
    const shrink = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
    const sideOf = (/** @type {number} */ pixels) => Math.max(1, Math.round((pixels * shrink) / SIDE_UNIT)) * SIDE_UNIT;
    const resize = () => {
      const { height, width, channels = -1 } = layouts[layout.select.value];
      this.#setSize(height, sideOf(image.height));
      this.#setSize(width, sideOf(image.width));
      this.#setSize(channels, 3);
    };
    const again = () => this.#onChange(() => {});
    const isBytes = !isFloat(this.port) && !this.port.scale;
    const layout = choice('Layout', Object.keys(layouts), () => this.#onChange(resize));
    const normalisation = choice('Values', isBytes ? ['0 to 255'] : Object.keys(NORMALISATIONS), again);
    const order = choice('Colours', ['RGB', 'BGR'], again);
    resize();
    return {
      name: file.name,
      choices: [layout.label, normalisation.label, order.label],
      make: () =>
        pictureTensor(this.port, this.dims, image, {
          layout: layouts[layout.select.value],
          normalisation: normalisation.select.value,
          isBgr: order.select.value === 'BGR',
        }),
    };
  }

  /** @type {(file: File) => Promise<Source>} */
  async #sound(file) {
    /** @type {Float32Array} */
    let samples;
    const decode = async () => {
      samples = await decodeSound(this.port, file, Number(rate.select.value));
      this.#setSize(soundAxis(this.port), samples.length);
    };
    const rate = choice('Samples a second', SAMPLE_RATES.map(String), () => this.#onChange(decode));
    await decode();
    return { name: file.name, choices: [rate.label], make: () => soundTensor(this.port, this.dims, samples) };
  }

  /** @param {Source | undefined} source */
  #use(source) {
    this.#source = source;
    this.#own.hidden = !source;
    this.#text.hidden = Boolean(source);
    for (const field of this.#fields) field.readOnly = false;
    if (!source) return this.#chooser.focus();
    const remove = element('button', { type: 'button', className: 'button' }, 'Remove');
    remove.onclick = () => this.#onChange(() => this.#use(undefined));
    this.#own.replaceChildren(element('span', { className: 'quiet' }, source.name), remove, ...source.choices);
  }

  /** @param {Tensor} tensor */
  #fitted(tensor) {
    return tensor.type === this.port.type ? tensor : job('fit', tensor, this.port);
  }

  /** Typed values decide the last open size, if they divide evenly.
   * @param {string[]} words */
  #typed(words) {
    const axis = this.#sizes.findLastIndex((size) => typeof size !== 'number');
    const others = countOf(this.dims.filter((_, other) => other !== axis));
    if (words.length > 1 && words.length % others === 0) this.#setSize(axis, words.length / others);
    return typed(this.port, this.dims, words);
  }

  /** @type {(fill: (type: string) => number) => Promise<Input>} */
  async make(fill) {
    const { kind } = this.port;
    if (kind !== 'tensor') return { sequence: [], optional: null, map: new Map() }[kind];
    if (this.#source) return this.#fitted(await this.#source.make());
    const words = wordsOf(this.port, this.#text.value);
    const isMadeUp = !words.length && (isFloat(this.port) || this.port.scale);
    return this.#fitted(isMadeUp ? madeUp(this.port, this.dims, fill) : this.#typed(words));
  }
}

/** @param {File} file */
const readArrays = (file) =>
  job('readArrays', file).catch((error) => {
    throw error.name === 'AbortError' ? error : new Error(`${file.name}: ${error.message}`);
  });

/** Gives a file that was dropped on no input in particular to those that it is for.
 * @type {(rows: InputRow[], file: File) => Promise<void>} */
export async function distribute(rows, file) {
  /** @type {(name: string | undefined, suits: (row: InputRow) => boolean) => InputRow} */
  const rowFor = (name, suits) => {
    const stem = file.name.replace(/\.\w+$/, '');
    const suited = rows.length === 1 ? rows : rows.filter(suits);
    const numbered = rows[Number(/^input_(\d+)$/.exec(stem)?.[1])];
    const row = rows.find(({ port }) => port.name === (name ?? stem)) ?? numbered ?? (suited.length === 1 && suited[0]);
    if (row) return row;
    const names = rows.map(({ port }) => `"${port.name}"`).join(', ');
    throw new Error(`Which input is ${name ? `"${name}" in ` : ''}${file.name} for? Drop it on one of ${names}.`);
  };
  const kind = await kindOf(file);
  if (kind !== 'array') return rowFor(undefined, (row) => row.takes(kind)).take(file);
  for (const { name, tensor } of await readArrays(file)) {
    await rowFor(name, (row) => row.fits(tensor.dims)).takeArray(file.name, tensor);
  }
}
