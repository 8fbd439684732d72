import { pipeline } from './pipeline.js';

globalThis.outcome = pipeline('automatic-speech-recognition', 'Xenova/whisper-tiny', { dtype: 'q8' }).then(
  async (listen) => (await listen('/speech.wav', { language: 'en', max_new_tokens: 16 })).text,
);
