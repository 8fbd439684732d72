import { load } from '/dist/index.js';

registerProcessor(
  'classify',
  class extends AudioWorkletProcessor {
    constructor({ processorOptions: { file, wasm, image } }) {
      super();
      this.image = image;
      load(file, { wasm }).then(
        (model) => (this.model = model),
        (error) => this.port.postMessage(String(error)),
      );
    }

    process() {
      if (!this.model) return true;
      const { data } = this.model.run({ image: this.image }).probabilities;
      this.port.postMessage(JSON.parse(this.model.metadata.labels)[data.indexOf(Math.max(...data))]);
      return false;
    }
  },
);
