import { connect, element } from '../hub/page.js';
import { SAMPLE_RATE } from './spectrogram.js';

const ask = connect(new Worker(new URL('./worker.js', import.meta.url), { type: 'module' }));

/** One channel, at Whisper's rate.
 * @param {Blob} file */
async function samplesOf(file) {
  const buffer = await new OfflineAudioContext(1, 1, SAMPLE_RATE).decodeAudioData(await file.arrayBuffer());
  const mixer = new OfflineAudioContext(1, buffer.length, SAMPLE_RATE);
  const source = new AudioBufferSourceNode(mixer, { buffer });
  source.connect(mixer.destination);
  source.start();
  return (await mixer.startRendering()).getChannelData(0);
}

element('audio').onchange = async () => {
  const [file] = element('audio').files;
  element('audio').value = element('text').textContent = '';
  try {
    const request = { samples: await samplesOf(file), language: element('language').value.trim().toLowerCase() };
    await ask(request, (text) => (element('text').textContent = text.trim()));
  } catch (/** @type {any} */ error) {
    Object.assign(element('error'), { textContent: `${file.name}: ${error.message}`, hidden: false });
  }
};
