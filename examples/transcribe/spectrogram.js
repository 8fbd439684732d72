// Whisper's input: 80 mel bands for each 10 ms of 30 seconds, on a log scale.

export const SAMPLE_RATE = 16_000;
export const CHUNK_SAMPLES = 30 * SAMPLE_RATE;
const WINDOW = 400;
const HOP = 160;
const BANDS = 80;
const FRAMES = CHUNK_SAMPLES / HOP;
const BINS = WINDOW / 2 + 1;
const LEAST_POWER = 1e-10;

const cosines = Float64Array.from({ length: WINDOW }, (_, at) => Math.cos((2 * Math.PI * at) / WINDOW));
const sines = Float64Array.from({ length: WINDOW }, (_, at) => Math.sin((2 * Math.PI * at) / WINDOW));

/** Slaney's scale: 15 even steps to 1 kHz, and then 27 to each factor of 6.4.
 * @param {number} mel */
const hertzOf = (mel) => (mel < 15 ? (mel * 1000) / 15 : 1000 * 6.4 ** ((mel - 15) / 27));
const HIGHEST_MEL = 15 + (27 * Math.log(SAMPLE_RATE / 2000)) / Math.log(6.4);

/** Triangles of equal area. */
const filters = Array.from({ length: BANDS }, (_, band) => {
  const [low, middle, high] = [0, 1, 2].map((edge) => hertzOf((HIGHEST_MEL * (band + edge)) / (BANDS + 1)));
  return Float64Array.from({ length: BINS }, (_, bin) => {
    const hertz = (bin * SAMPLE_RATE) / WINDOW;
    return (Math.max(0, Math.min((hertz - low) / (middle - low), (high - hertz) / (high - middle))) * 2) / (high - low);
  });
});

/** The power in each bin, of the Hann window that is centred on a frame. The chunk is mirrored at its ends.
 * @type {(samples: Float32Array, frame: number) => Float64Array} */
function spectrum(samples, frame) {
  const windowed = cosines.map((cosine, at) => {
    const place = Math.abs(frame * HOP + at - WINDOW / 2);
    return ((samples[Math.min(place, 2 * CHUNK_SAMPLES - 2 - place)] ?? 0) * (1 - cosine)) / 2;
  });
  return Float64Array.from({ length: BINS }, (_, bin) => {
    let [real, imaginary] = [0, 0];
    for (let at = 0, turn = 0; at < WINDOW; at++, turn += turn + bin < WINDOW ? bin : bin - WINDOW) {
      real += windowed[at] * cosines[turn];
      imaginary += windowed[at] * sines[turn];
    }
    return real * real + imaginary * imaginary;
  });
}

/** @param {Float32Array} samples at most CHUNK_SAMPLES; silence follows them */
export function spectrogram(samples) {
  const logs = new Float32Array(BANDS * FRAMES).fill(Math.log10(LEAST_POWER));
  for (let frame = 0; frame < FRAMES && frame * HOP - WINDOW / 2 < samples.length; frame++) {
    const powers = spectrum(samples, frame);
    filters.forEach((filter, band) => {
      const power = filter.reduce((sum, weight, bin) => sum + weight * powers[bin], 0);
      logs[band * FRAMES + frame] = Math.log10(Math.max(power, LEAST_POWER));
    });
  }
  const floor = logs.reduce((loudest, next) => Math.max(loudest, next)) - 8;
  return { data: logs.map((log) => (Math.max(log, floor) + 4) / 4), dims: [1, BANDS, FRAMES] };
}
