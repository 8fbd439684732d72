// Draws an output that has the shape of a picture or a mask.
import { layoutsOf } from './media.js';
import { element } from './page.js';

const MOST_CLASSES = 256;
const MOST_PIXELS = 2 ** 24;

/** Class 0 is black, and neighbouring classes are far apart in hue.
 * @param {number} index */
function colourOf(index) {
  const level = (/** @type {number} */ turn) => 150 + 100 * Math.cos(2.4 * index + (2 * Math.PI * turn) / 3);
  return index ? [0, 1, 2].map(level) : [0, 0, 0];
}

/** @type {(width: number, height: number, colourAt: (pixel: number) => number[]) => HTMLCanvasElement} */
function paint(width, height, colourAt) {
  const image = new ImageData(width, height);
  image.data.fill(255);
  for (let pixel = 0; pixel < width * height; pixel++) image.data.set(colourAt(pixel), 4 * pixel);
  const canvas = element('canvas', { width, height, className: 'picture', role: 'img' });
  canvas.getContext('2d').putImageData(image, 0, 0);
  return canvas;
}

/**
 * @param {number[]} dims
 * @param {ArrayLike<number | bigint>} data
 * @param {{ least: number, most: number, isWhole: boolean }} range of its finite values
 * @returns {{ canvas: HTMLCanvasElement, caption: string } | undefined}
 */
export function pictureOf(dims, data, { least, most, isWhole }) {
  const at = (/** @type {number} */ index) => Number(data[index]);
  const [layout] = Object.values(layoutsOf(dims));
  const isScores = dims.length === 4 && dims[0] === 1 && dims[1] > 1 && dims[1] <= MOST_CLASSES;
  if (!layout && !(isScores && layoutsOf(dims.slice(2)).grey)) return undefined;
  const [height, width] = layout ? [dims[layout.height], dims[layout.width]] : dims.slice(2);
  const [pixels, channels] = [height * width, data.length / (height * width)];
  if (pixels > MOST_PIXELS) return undefined;
  if (!layout) {
    const best = (/** @type {number} */ pixel) => {
      let found = 0;
      for (let other = 1; other < channels; other++) {
        if (at(other * pixels + pixel) > at(found * pixels + pixel)) found = other;
      }
      return colourOf(found);
    };
    return { canvas: paint(width, height, best), caption: "a colour for each pixel's highest channel" };
  }
  if (isWhole && channels === 1 && least >= 0 && most < MOST_CLASSES / 4) {
    return { canvas: paint(width, height, (pixel) => colourOf(at(pixel))), caption: 'a colour for each value' };
  }
  const [black, white] =
    least >= 0 && most <= 1 ? [0, 1] : isWhole && least >= 0 && most < 256 ? [0, 255] : [least, most];
  const [pixelStep, channelStep] = layout.channels === dims.length - 1 ? [channels, 1] : [1, pixels];
  const steps = [0, 1, 2].map((channel) => (channels > 1 ? channel * channelStep : 0));
  const colourAt = (/** @type {number} */ pixel) =>
    steps.map((step) => (255 * (at(pixel * pixelStep + step) - black)) / (white - black));
  const caption = `black is ${Number(black.toPrecision(3))}, and white ${Number(white.toPrecision(3))}`;
  return { canvas: paint(width, height, colourAt), caption };
}
