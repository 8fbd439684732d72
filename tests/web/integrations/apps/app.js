import { load } from 'mote-onnx';
import { InferenceSession, Tensor } from 'mote-onnx/ort';
import { load as loadInWorker } from 'mote-onnx/worker';

async function main() {
  const [, { pixels }] = await (await fetch('/model/samples.json')).json();
  const image = new Tensor(
    Float32Array.from(pixels, (pixel) => pixel / 255),
    [1, 1, 28, 28],
  );
  const url = '/model/model.onnx';
  const answers = [];
  for (const model of [
    await load(url, { threads: 2 }),
    await loadInWorker(url, { threads: 2 }),
    await InferenceSession.create(url),
  ]) {
    const { data } = (await model.run({ image })).probabilities;
    answers.push({ best: data.indexOf(Math.max(...data)), threads: model.threads ?? 1 });
  }
  return answers;
}

globalThis.outcome = main();
