// Whisper. The decoder keeps two caches as state: one grows by a token a run, and the other, of the audio, is filled once.
import { best, lastScores, row, serve, streamer } from '../hub/worker.js';
import { CHUNK_SAMPLES, spectrogram } from './spectrogram.js';

/** @param {import('../hub/worker.js').Folder} folder */
async function open(folder) {
  const [config, tokenizer] = await Promise.all([folder.json('generation_config.json'), folder.tokenizer()]);
  const encoder = await folder.model('onnx/encoder_model_quantized.onnx');
  const decoder = await folder.model('onnx/decoder_model_merged_quantized.onnx', { state: 'auto' });
  return { config, tokenizer, encoder, decoder, dispose: () => [encoder, decoder].forEach(({ dispose }) => dispose()) };
}

/** @type {(whisper: Awaited<ReturnType<typeof open>>, samples: Float32Array, language: string) => Generator<number>} */
function* tokensOf({ config, encoder, decoder }, samples, language) {
  const languageToken = config.lang_to_id[`<|${language}|>`];
  if (!languageToken) throw new Error(`Whisper has no language "${language}"; give a code such as en or de`);
  const encoded = encoder.run({ input_features: spectrogram(samples) }, { outputs: ['last_hidden_state'] });
  const heard = decoder.view('encoder_hidden_states', encoded.last_hidden_state.dims);
  /** @type {Float32Array} */ (heard.data).set(/** @type {Float32Array} */ (encoded.last_hidden_state.data));
  decoder.reset();

  let tokens = [
    config.decoder_start_token_id,
    languageToken,
    config.task_to_id.transcribe,
    config.no_timestamps_token_id,
  ];
  for (let length = 0; length < config.max_length / 2; length++) {
    const inputs = {
      input_ids: row(tokens),
      encoder_hidden_states: heard,
      use_cache_branch: Uint8Array.of(length && 1),
    };
    // The tokens after the end of text are languages, tasks and times.
    const scores = lastScores(decoder.run(inputs, { outputs: ['logits'], views: true }).logits).slice(
      0,
      config.eos_token_id + 1,
    );
    for (const token of [...config.suppress_tokens, ...(length ? [] : config.begin_suppress_tokens)])
      scores[token] = -Infinity;
    tokens = [best(scores)];
    if (tokens[0] === config.eos_token_id) return;
    yield tokens[0];
  }
}

serve(open, (whisper, { samples, language }) => {
  const show = streamer(whisper.tokenizer);
  postMessage({ status: 'Listening' });
  for (let start = 0; start < samples.length; start += CHUNK_SAMPLES) {
    for (const token of tokensOf(whisper, samples.subarray(start, start + CHUNK_SAMPLES), language)) show(token);
  }
});
