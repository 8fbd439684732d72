// Pictures and sounds as tensors.
/** @import { Port, Tensor } from 'mote-onnx' */
import { checkedCount, isFloat, refuse } from './values.js';

/** Which axes are what. A picture may have no axis of channels.
 * @typedef {{ height: number, width: number, channels?: number }} Layout */

/** For each channel in the order red, green, blue: what to take from a byte, and what to divide it by.
 * @type {Record<string, { means: number[], spreads: number[] }>} */
export const NORMALISATIONS = {
  '0 to 1': { means: [0], spreads: [255] },
  '−1 to 1': { means: [127.5], spreads: [127.5] },
  ImageNet: { means: [123.675, 116.28, 103.53], spreads: [58.395, 57.12, 57.375] },
  '0 to 255': { means: [0], spreads: [1] },
};
export const SAMPLE_RATES = [16000, 8000, 22050, 24000, 32000, 44100, 48000];

const SMALLEST_SIDE = 8;
const SHORTEST_SOUND = 64;

/** The ways in which a shape can be one picture, the likeliest first.
 * @type {(dims: Port['dims']) => Record<string, Layout>} */
export function layoutsOf(dims) {
  const rank = dims?.length ?? 0;
  if (!dims || rank < 2 || rank > 4) return {};
  /** @type {(axis: number, test: (size: number) => boolean) => boolean} */
  const may = (axis, test) => axis >= 0 && (typeof dims[axis] !== 'number' || test(dims[axis]));
  const suits = (/** @type {Layout} */ { height, width, channels }) =>
    [height, width].every((axis) => may(axis, (size) => size >= SMALLEST_SIDE)) &&
    (channels === undefined ? rank < 4 : may(channels, (size) => [1, 3, 4].includes(size))) &&
    dims.every((_, axis) => [height, width, channels].includes(axis) || may(axis, (size) => size === 1));
  /** @type {[string, Layout][]} */
  const layouts = [
    ['channels first', { channels: rank - 3, height: rank - 2, width: rank - 1 }],
    ['channels last', { height: rank - 3, width: rank - 2, channels: rank - 1 }],
    ['grey', { height: rank - 2, width: rank - 1 }],
  ];
  const isOpen = (/** @type {[string, Layout]} */ [, { channels }]) => Number(typeof dims[channels ?? -1] !== 'number');
  return Object.fromEntries(layouts.filter(([, layout]) => suits(layout)).sort((a, b) => isOpen(a) - isOpen(b)));
}

/** The axis of samples, or -1 where the input cannot be one sound.
 * @param {Port} port */
export function soundAxis(port) {
  const dims = port.dims ?? [];
  const axis = dims.findLastIndex((size) => size !== 1);
  const isLong = typeof dims[axis] !== 'number' || dims[axis] >= SHORTEST_SOUND;
  const isAlone = dims.every((size, other) => other === axis || size === 1 || typeof size !== 'number');
  return dims.length < 4 && isLong && isAlone && (isFloat(port) || port.scale || port.type === 'int16') ? axis : -1;
}

/** @type {(port: Port, dims: number[], values: Float32Array) => Tensor} */
const tensorFor = (port, dims, values) =>
  isFloat(port) || port.scale
    ? { type: 'float32', dims, data: values }
    : { type: 'int32', dims, data: Int32Array.from(values, Math.round) };

/** @type {(port: Port, file: File) => Promise<HTMLImageElement>} */
export async function decodePicture(port, file) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(file) });
  await image.decode().catch(() => refuse(port, `cannot take ${file.name}: the browser does not read it as a picture`));
  URL.revokeObjectURL(image.src);
  return image;
}

/**
 * Stretches the picture to the shape.
 * @param {Port} port
 * @param {number[]} dims
 * @param {CanvasImageSource} image
 * @param {{ layout: Layout, normalisation: string, isBgr: boolean }} choices
 */
export function pictureTensor(port, dims, image, { layout, normalisation, isBgr }) {
  const values = new Float32Array(checkedCount(port, dims));
  const [height, width, channels] = [dims[layout.height], dims[layout.width], dims[layout.channels ?? -1] ?? 1];
  if (!values.length || ![1, 3, 4].includes(channels)) refuse(port, `cannot be a picture of ${dims.join(' × ')}`);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(width, height).getContext('2d')
  );
  context.imageSmoothingQuality = 'high';
  context.drawImage(image, 0, 0, width, height);
  const { data } = context.getImageData(0, 0, width, height);
  const { means, spreads } = NORMALISATIONS[normalisation];
  const [pixelStep, channelStep] = layout.channels === dims.length - 1 ? [channels, 1] : [1, width * height];
  for (let channel = 0; channel < channels; channel++) {
    const colour = isBgr && channel < 3 ? 2 - channel : channel;
    const [mean, spread] = [means[colour] ?? means[0], spreads[colour] ?? spreads[0]];
    for (let pixel = 0, at = 0; at < data.length; pixel++, at += 4) {
      // Grey is ITU-R BT.601's, as in Pillow and OpenCV.
      const byte = channels > 1 ? data[at + colour] : (299 * data[at] + 587 * data[at + 1] + 114 * data[at + 2]) / 1000;
      values[pixel * pixelStep + channel * channelStep] = (byte - mean) / spread;
    }
  }
  // A batch repeats the picture.
  const one = width * height * channels;
  for (let at = one; at < values.length; at += one) values.copyWithin(at, 0, one);
  return tensorFor(port, dims, values);
}

/** The mean of its channels, at this rate.
 * @type {(port: Port, file: File, sampleRate: number) => Promise<Float32Array>} */
export async function decodeSound(port, file, sampleRate) {
  const sound = await new OfflineAudioContext(1, 1, sampleRate)
    .decodeAudioData(await file.arrayBuffer())
    .catch(() => refuse(port, `cannot take ${file.name}: the browser does not read it as a sound`));
  const channels = Array.from({ length: sound.numberOfChannels }, (_, index) => sound.getChannelData(index));
  return channels[0].map((_, index) => channels.reduce((sum, samples) => sum + samples[index], 0) / channels.length);
}

/** Cuts the sound to the shape, or pads it with silence.
 * @type {(port: Port, dims: number[], samples: Float32Array) => Tensor} */
export function soundTensor(port, dims, samples) {
  const values = new Float32Array(checkedCount(port, dims));
  const length = dims[soundAxis(port)];
  for (let at = 0; at < values.length; at += length) values.set(samples.subarray(0, length), at);
  const asInt16 = (/** @type {number} */ sample) => Math.max(-32768, Math.min(32767, sample * 32768));
  return tensorFor(port, dims, port.type === 'int16' && !port.scale ? values.map(asInt16) : values);
}
