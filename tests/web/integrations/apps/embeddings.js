import { pipeline } from './pipeline.js';

async function main() {
  const sentences = [
    'The cat sits on the mat.',
    'A kitten is resting on a rug.',
    'Interest rates rose again in March.',
  ];
  const embeddings = {};
  for (const dtype of ['fp32', 'q8']) {
    const embed = await pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', { dtype });
    embeddings[dtype] = (await embed(sentences, { pooling: 'mean', normalize: true })).tolist();
    await embed.dispose();
  }
  return embeddings;
}

globalThis.outcome = main();
