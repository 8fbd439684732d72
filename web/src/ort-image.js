// Between images and tensors, for onnxruntime-web's Tensor.
/** @import { FromImageOptions, ImageOptions, ToImageOptions } from '../types/ort.js' */

/** Calls `visit` with each place in the tensor, its place in the RGBA pixels, and its channel's normalisation.
 * @type {(pixelCount: number, options: ImageOptions,
 *   visit: (index: number, byte: number, bias: number, mean: number) => void) => void} */
function forEachValue(pixelCount, { tensorFormat = 'RGB', tensorLayout, norm }, visit) {
  const channels = tensorFormat.length;
  [...tensorFormat].forEach((letter, channel) => {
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

/** @type {(image: any, options: FromImageOptions) => Promise<ImageData>} */
async function pixelsOf(image, { resizedWidth, resizedHeight }) {
  if (typeof image === 'string') image = await createImageBitmap(await (await fetch(image)).blob());
  const width = resizedWidth ?? image.naturalWidth ?? image.videoWidth ?? image.width;
  const height = resizedHeight ?? image.naturalHeight ?? image.videoHeight ?? image.height;
  if (image.data && width === image.width && height === image.height) return image;
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(width, height).getContext('2d')
  );
  context.drawImage(image.data ? await createImageBitmap(image) : image, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

/** @type {(image: unknown, options: FromImageOptions) => Promise<{ data: ArrayBufferView, dims: number[] }>} */
export async function imageToTensor(image, options) {
  const { data: pixels, width, height } = await pixelsOf(image, options);
  const channels = options.tensorFormat?.length ?? 3;
  const keepsBytes = options.dataType === 'uint8';
  const data = new (keepsBytes ? Uint8Array : Float32Array)(width * height * channels);
  forEachValue(width * height, options, (index, byte, bias, mean) => {
    data[index] = keepsBytes ? pixels[byte] : (pixels[byte] + bias) / mean;
  });
  return { data, dims: options.tensorLayout === 'NHWC' ? [1, height, width, channels] : [1, channels, height, width] };
}

/** @type {(tensor: { type: string, data: any, dims: readonly number[] }, options: ToImageOptions) => ImageData} */
export function tensorToImage({ type, data, dims }, options) {
  const [, channels, height, width] = options.tensorLayout === 'NHWC' ? [1, dims[3], dims[1], dims[2]] : dims;
  const tensorFormat = options.format ?? (channels === 4 ? 'RGBA' : 'RGB');
  if (dims.length !== 4 || channels !== tensorFormat.length) {
    throw new TypeError(`a tensor of shape [${dims}] is not an ${tensorFormat} image`);
  }
  const image = new ImageData(width, height);
  image.data.fill(255);
  forEachValue(width * height, { ...options, tensorFormat }, (index, byte, bias, mean) => {
    image.data[byte] = type === 'uint8' ? data[index] : data[index] * mean - bias;
  });
  return image;
}

/** @param {ImageData} image */
export function dataUrlOf(image) {
  const canvas = Object.assign(document.createElement('canvas'), { width: image.width, height: image.height });
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas.toDataURL();
}
