import { Tensor } from '@huggingface/transformers';
import { pipeline } from './pipeline.js';

async function main() {
  let classify;
  const open = async (model) => (classify = await pipeline('text-classification', model, { dtype: 'fp32' }));
  const floats = new Tensor('float32', [1], [1, 1]);
  const outcomes = [];
  for (const step of [
    () => open('broken'),
    () => open('classifier'),
    () => classify.model({ input_ids: floats, attention_mask: floats, token_type_ids: floats }),
    () => classify('The train is late.'),
  ]) {
    outcomes.push(
      await step().then(
        () => 'ok',
        (error) => error.code,
      ),
    );
  }
  return outcomes;
}

globalThis.outcome = main();
