// The worker's side: reading a folder that is laid out as on Hugging Face, and choosing tokens.
// With a bundler, these two are 'mote-onnx' and '@huggingface/tokenizers'. A worker has no import map.
const MOTE = '../../dist/index.js';
const TOKENIZERS = '../../node_modules/@huggingface/tokenizers/dist/tokenizers.min.mjs';

/** @import { LoadOptions } from 'mote-onnx' */

/**
 * @typedef {object} Tokenizer
 * @property {(text: string, options: object) => { ids: number[] }} encode
 * @property {(tokens: number[], options: object) => string} decode
 */

/** A folder by its URL, or by its files with their paths. */
export class Folder {
  /** @param {string | [string, File][]} place */
  constructor(place) {
    this.place = place;
  }

  /** @param {string} path */
  async #open(path) {
    if (typeof this.place === 'string') {
      const response = await fetch(this.place + path);
      if (!response.ok) throw new Error(`${response.url}: the server answered ${response.status}`);
      return response;
    }
    const found = this.place.find(([name]) => name.slice(name.indexOf('/') + 1) === path);
    if (!found) throw new Error(`the folder has no ${path}`);
    return found[1];
  }

  /** @param {string} path */
  async json(path) {
    return JSON.parse(await (await this.#open(path)).text());
  }

  async tokenizer() {
    /** @type {{ Tokenizer: new (rules: object, config: object) => Tokenizer }} */
    const { Tokenizer } = await import(TOKENIZERS);
    return new Tokenizer(await this.json('tokenizer.json'), await this.json('tokenizer_config.json'));
  }

  /** @type {(path: string, options?: LoadOptions) => Promise<import('mote-onnx').Model>} */
  async model(path, options) {
    /** @type {typeof import('mote-onnx')} */
    const { load } = await import(MOTE);
    return load(await this.#open(path), {
      threads: Math.min(4, navigator.hardwareConcurrency),
      cache: true,
      onProgress: ({ stage, loaded }) =>
        postMessage({ status: stage === 'read' ? `Reading ${path}: ${Math.round(loaded / 1e6)} MB` : 'Converting' }),
      ...options,
    });
  }
}

/** Answers the page: `open` makes a model of a folder, and `answer` serves every other request with it.
 * @type {<Loaded extends { dispose: () => void }>(open: (folder: Folder) => Promise<Loaded>, answer: (loaded: Loaded, request: any) => void) => void} */
export function serve(open, answer) {
  /** @type {any} */
  let loaded;
  onmessage = async ({ data }) => {
    try {
      if (data.folder) {
        loaded?.dispose();
        loaded = await open(new Folder(data.folder));
        postMessage({ status: 'Ready' });
      } else {
        answer(loaded, data);
      }
      postMessage({ isDone: true });
    } catch (/** @type {any} */ error) {
      postMessage({ isDone: true, status: '', error: error.message });
    }
  };
}

/** One row of tokens.
 * @param {number[]} values */
export const row = (values) => ({ data: BigInt64Array.from(values, BigInt), dims: [1, values.length] });

/** The scores for the token after the last.
 * @param {import('mote-onnx').Tensor} logits */
export const lastScores = ({ data, dims }) => /** @type {Float32Array} */ (data).subarray(-dims[2]);

/** @param {Float32Array} scores */
export function best(scores) {
  let token = 0;
  for (let other = 1; other < scores.length; other++) if (scores[other] > scores[token]) token = other;
  return token;
}

/** Sends the page the text so far. It is decoded afresh each time, since a token may end inside a character.
 * @param {Tokenizer} tokenizer */
export function streamer(tokenizer) {
  /** @type {number[]} */
  const tokens = [];
  let start = 0;
  return (/** @type {number} */ token) => {
    start ||= performance.now();
    tokens.push(token);
    const rate = (1000 * (tokens.length - 1)) / (performance.now() - start);
    const text = tokenizer.decode(tokens, { skip_special_tokens: true, clean_up_tokenization_spaces: false });
    postMessage({ text: text.replace(/\ufffd+$/, ''), status: rate ? `${rate.toFixed(1)} tokens a second` : '' });
  };
}
