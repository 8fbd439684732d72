import { load } from '/dist/index.js';
import { classify, fetchImage } from './classify.js';

const model = await load('/model.mote', { threads: 2 });
postMessage([await classify(model, await fetchImage()), model.threads]);
