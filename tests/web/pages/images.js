// What one implementation of the onnxruntime-web interface makes of images and tensors, by case.

const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="5" height="3"><rect width="3" height="2" fill="#c84"/></svg>`;
const NORM = { mean: [2, 4, 8], bias: [0.25, -3, 1] };

async function element(src, size) {
  const image = Object.assign(new Image(), { src }, size);
  await image.decode();
  return image;
}

function pixelsIn(image) {
  const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, image.width, image.height);
}

export async function imageResults({ Tensor }) {
  const pixels = new ImageData(
    Uint8ClampedArray.from({ length: 48 }, (_, at) => (at * 37 + 90) % 256),
    4,
  );
  const canvas = Object.assign(document.createElement('canvas'), { width: 4, height: 3 });
  canvas.getContext('2d').putImageData(pixels, 0, 0);
  const svg = `data:image/svg+xml,${encodeURIComponent(SVG)}`;
  const sources = {
    pixels,
    bitmap: await createImageBitmap(pixels),
    png: canvas.toDataURL(),
    svg,
    element: await element(canvas.toDataURL()),
    'narrow element': await element(canvas.toDataURL(), { width: 2, height: 5 }),
    'svg element': await element(svg),
  };
  const results = {};
  // A case that an implementation refuses is left out.
  const record = (name, action) =>
    action().then(
      (result) => (results[name] = result),
      () => {},
    );

  for (const [name, source] of Object.entries(sources)) {
    for (const options of [
      undefined,
      { norm: NORM },
      { norm: { mean: 127.5, bias: -127.5 } },
      { tensorFormat: 'BGR', norm: NORM },
      { tensorFormat: 'RGBA' },
      { resizedWidth: 2, resizedHeight: 2 },
      { resizedWidth: 6, resizedHeight: 5 },
      { resizedWidth: 2 },
    ]) {
      await record(`from ${name} ${JSON.stringify(options)}`, async () => {
        const { type, dims, data } = await Tensor.fromImage(source, options && { ...options });
        return [type, dims, [...data]];
      });
    }
  }
  for (const channels of [3, 4]) {
    const values = Float32Array.from({ length: channels * 6 }, (_, at) => ((at * 29) % 23) / 19);
    const tensor = new Tensor(values, [1, channels, 2, 3]);
    for (const options of [
      undefined,
      { format: 'RGB', norm: { mean: [100, 200, 50], bias: [0.25, -0.5, 0] } },
      { format: 'BGR' },
      { format: 'RGBA' },
      { format: 'RGBA', norm: { mean: 127.5, bias: -1 } },
    ]) {
      if (options?.format === 'RGBA' && channels === 3) continue;
      const name = `${channels} channels ${JSON.stringify(options)}`;
      await record(`toImageData of ${name}`, async () => [...tensor.toImageData(options).data]);
      await record(`toDataURL of ${name}`, async () => [...pixelsIn(await element(tensor.toDataURL(options))).data]);
    }
  }
  return results;
}
