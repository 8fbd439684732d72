// Between images and tensors, for onnxruntime-web's Tensor. Programs depend on what that does, so this follows its
// results even where they differ from its documentation, or from one kind of image to the next.
/** @import { FromImageOptions, ImageOptions, ToImageOptions } from '../types/ort.js' */
import { asMoteError, classOf, messageOf, moteError } from './errors.js';

const ALPHA = 3;

/** Calls `visit` with each place in the tensor, its place in the RGBA pixels, and its channel's normalisation.
 * @type {(pixelCount: number, format: string, channels: number, options: ImageOptions,
 *   visit: (index: number, byte: number, bias: number, mean: number) => void) => void} */
function forEachValue(pixelCount, format, channels, { tensorLayout, norm }, visit) {
  [...format].forEach((letter, channel) => {
    const colour = 'RGBA'.indexOf(letter);
    const pick = (/** @type {number | readonly number[] | undefined} */ given) =>
      typeof given === 'number' ? given : given?.[colour];
    const [bias, mean] = [pick(norm?.bias) ?? 0, pick(norm?.mean) ?? 255];
    for (let pixel = 0; pixel < pixelCount; pixel++) {
      const index = tensorLayout === 'NHWC' ? pixel * channels + channel : channel * pixelCount + pixel;
      visit(index, pixel * 4 + colour, bias, mean);
    }
  });
}

/** Only an element can decode SVG, and a worker has none.
 * @param {string} url */
async function fetchImage(url) {
  try {
    if (!globalThis.Image) return await createImageBitmap(await (await fetch(url)).blob());
    const element = Object.assign(new Image(), { crossOrigin: 'anonymous', src: url });
    await element.decode();
    return element;
  } catch (error) {
    throw moteError('READ_FAILED', `cannot read the image ${url.slice(0, 200)}: ${messageOf(error)}`, error);
  }
}

/** A new size crops or pads an element or an ImageData, and is ignored for a bitmap or a URL.
 * @type {(source: any, options: FromImageOptions | undefined) => Promise<ImageData>} */
async function pixelsOf(source, options) {
  if (source.data && !options) return source;
  const isUrl = typeof source === 'string';
  const image = isUrl ? await fetchImage(source) : source;
  const own = [image.videoWidth ?? image.width, image.videoHeight ?? image.height];
  const asked = [options?.resizedWidth, options?.resizedHeight];
  const isResized = !asked.includes(undefined) && !isUrl && classOf(image) !== 'ImageBitmap';
  const [width, height] = isResized ? asked : own;
  const canvas = globalThis.document?.createElement('canvas') ?? new OffscreenCanvas(1, 1);
  [canvas.width, canvas.height] = own;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  if (image.data) context.putImageData(image, 0, 0);
  else if (isUrl) context.drawImage(image, 0, 0, width, height);
  else context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, width, height);
}

/** @type {(image: unknown, options?: FromImageOptions) => Promise<{ data: ArrayBufferView, dims: number[] }>} */
export async function imageToTensor(image, options) {
  const {
    data: pixels,
    width,
    height,
  } = await pixelsOf(image, options).catch((error) => {
    throw asMoteError(error, 'INVALID_INPUT');
  });
  const format = options?.tensorFormat ?? (classOf(image) === 'HTMLImageElement' ? 'RGBA' : 'RGB');
  const channels = format.length;
  const keepsBytes = options?.dataType === 'uint8';
  const data = new (keepsBytes ? Uint8Array : Float32Array)(width * height * channels);
  forEachValue(width * height, format, channels, options ?? {}, (index, byte, bias, mean) => {
    data[index] = keepsBytes ? pixels[byte] : (pixels[byte] + bias) / mean;
  });
  return { data, dims: options?.tensorLayout === 'NHWC' ? [1, height, width, channels] : [1, channels, height, width] };
}

/** @typedef {{ data: any, dims: readonly number[] }} Picture */

/** @type {(tensor: Picture, options: ToImageOptions, toByte?: (value: number, colour: number) => number) => ImageData} */
export function tensorToImage({ data, dims }, options, toByte = Number) {
  const [, channels, height, width] = options.tensorLayout === 'NHWC' ? [1, dims[3], dims[1], dims[2]] : dims;
  const format = options.format === 'RGBA' || options.format === 'RBG' ? options.format : 'RGB';
  if (dims.length !== 4 || !width || !height || (options.format === 'RGBA' && channels < 4)) {
    throw moteError('INVALID_INPUT', `a tensor of shape [${dims}] is not an ${format} image`, undefined, TypeError);
  }
  const image = new ImageData(width, height);
  image.data.fill(255);
  forEachValue(width * height, format, channels, options, (index, byte, bias, mean) => {
    image.data[byte] = toByte((Number(data[index]) - bias) * mean, byte % 4);
  });
  return image;
}

/** Here the values are read as a CSS colour, which rounds halves up and is opaque from an alpha of 1.
 * @type {(tensor: Picture, options: ToImageOptions) => string} */
export function tensorToUrl(tensor, options) {
  if (!globalThis.document) throw moteError('UNSUPPORTED', 'toDataURL needs a page; use toImageData in a worker');
  const image = tensorToImage(tensor, options, (value, colour) => Math.round(colour === ALPHA ? value * 255 : value));
  const canvas = Object.assign(document.createElement('canvas'), { width: image.width, height: image.height });
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas.toDataURL();
}
