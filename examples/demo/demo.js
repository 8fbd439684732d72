import { load } from 'mote-onnx';
import { bar, byId, element, percent, showTime } from '../../web/playground/page.js';

const SIDE = 28;
/** One run is too quick for a browser's clock. */
const TIMED_RUNS = 50;

const [model, samples] = await Promise.all([
  load('../model/model.onnx'),
  fetch('../model/samples.json').then((response) => response.json()),
]).catch((error) => {
  Object.assign(byId('error'), { hidden: false, textContent: error.message });
  throw error;
});
/** @type {string[]} */
const labels = JSON.parse(model.metadata.labels);
/** @type {CanvasRenderingContext2D} */
const pad = byId('pad').getContext('2d', { willReadFrequently: true });

function classify() {
  const { data: pixels } = pad.getImageData(0, 0, SIDE, SIDE);
  const image = Float32Array.from({ length: SIDE * SIDE }, (_, index) => pixels[4 * index] / 255);
  const chances = Array.from(/** @type {Float32Array} */ (model.run({ image }).probabilities.data));
  // The network always names some garment, even on an empty pad.
  if (!image.some(Boolean)) chances.fill(0);
  byId('answer').textContent = chances.some(Boolean) ? labels[chances.indexOf(Math.max(...chances))] : '–';
  byId('classes').replaceChildren(
    ...chances.map((chance, index) => bar([labels[index]], chances.some(Boolean) ? percent(chance) : '–', chance)),
  );

  const start = performance.now();
  for (let run = 0; run < TIMED_RUNS; run++) model.run({ image });
  byId('latency').textContent = showTime((performance.now() - start) / TIMED_RUNS);
}

/** @param {number[]} greys */
const imageOf = (greys) =>
  new ImageData(Uint8ClampedArray.from(greys.flatMap((grey) => [grey, grey, grey, 255])), SIDE);

/** @param {number[]} greys */
function show(greys) {
  pad.putImageData(imageOf(greys), 0, 0);
  classify();
}

/** @param {PointerEvent} event */
function paint({ type, buttons, offsetX, offsetY }) {
  if (!buttons) return;
  const scale = SIDE / pad.canvas.clientWidth;
  if (type === 'pointerdown') pad.beginPath();
  pad.lineTo(offsetX * scale, offsetY * scale);
  pad.lineTo(offsetX * scale + 0.01, offsetY * scale);
  pad.stroke();
  classify();
}

Object.assign(pad, { strokeStyle: '#ccc', lineWidth: 3.5, lineCap: 'round', lineJoin: 'round' });
pad.canvas.onpointerdown = pad.canvas.onpointermove = paint;
pad.canvas.onpointerleave = () => pad.beginPath();
byId('clear').onclick = () => show(Array(SIDE * SIDE).fill(0));
for (const { label, pixels } of samples) {
  const thumbnail = element('canvas', { width: SIDE, height: SIDE });
  thumbnail.getContext('2d').putImageData(imageOf(pixels), 0, 0);
  byId('samples').append(element('button', { title: label, ariaLabel: label, onclick: () => show(pixels) }, thumbnail));
}
show(samples.at(-1).pixels);
