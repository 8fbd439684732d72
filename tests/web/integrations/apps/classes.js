import { pipeline } from './pipeline.js';

globalThis.outcome = pipeline('text-classification', 'classifier', { dtype: 'fp32' }).then((classify) =>
  classify(['The train is late.', 'A cold wind blew through the orchard all night.'], { top_k: 3 }),
);
