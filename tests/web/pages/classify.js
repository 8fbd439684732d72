// What each environment has to manage: the demo model, on the sample that belongs in class 1.

export async function fetchImage() {
  const [, { pixels }] = await (await fetch('/model/samples.json')).json();
  return Float32Array.from(pixels, (pixel) => pixel / 255);
}

export async function classify(model, image) {
  const { data } = (await model.run({ image })).probabilities;
  model.dispose();
  return data.indexOf(Math.max(...data));
}
