const { load } = require('mote-onnx');
const { convert } = require('mote-onnx/convert');
const { InferenceSession, Tensor } = require('mote-onnx/ort');
const { load: loadInWorker } = require('mote-onnx/worker');

convert(process.argv[2]).then(async (file) => {
  const image = new Tensor(new Float32Array(784), [1, 1, 28, 28]);
  for (const model of [
    await load(file, { threads: 2 }),
    await loadInWorker(file),
    await InferenceSession.create(file),
  ]) {
    console.log(String((await model.run({ image })).probabilities.dims));
  }
});
