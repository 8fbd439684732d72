// Uses each entry point, and posts what came of it to the server.
import { load } from '/dist/index.js';
import { InferenceSession, Tensor } from '/dist/ort.js';
import { load as loadInWorker } from '/dist/worker.js';
import { classify, fetchImage } from './classify.js';

const outcome = { violations: [] };
addEventListener('securitypolicyviolation', (event) => outcome.violations.push(event.violatedDirective));
try {
  const image = await fetchImage();
  for (const [name, loadModel] of Object.entries({ here: load, inWorker: loadInWorker })) {
    const model = await loadModel('/model/model.onnx', { threads: 2 });
    outcome[name] = [await classify(model, image), model.threads];
  }
  const session = await InferenceSession.create('/model.mote');
  outcome.ort = (await session.run({ image: new Tensor(image, [1, 1, 28, 28]) })).probabilities.dims;
} catch (error) {
  outcome.error = String(error);
}
await fetch(`/outcome?${encodeURIComponent(JSON.stringify(outcome))}`);
