// SmolLM2. Its key-value cache is the model's state, so a run is given only the tokens that are new.
import { best, lastScores, row, serve, streamer } from '../hub/worker.js';

const INTRODUCTION = '<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face';
const LONGEST_REPLY = 400;

/** @param {import('../hub/worker.js').Folder} folder */
async function open(folder) {
  const [config, tokenizer] = await Promise.all([folder.json('config.json'), folder.tokenizer()]);
  const model = await folder.model('onnx/model_q4.onnx', { state: 'auto' });
  return { config, tokenizer, model, seen: 0, dispose: model.dispose };
}

/** @typedef {Awaited<ReturnType<typeof open>>} Chat */

/** Adds tokens to the conversation, and gives the likeliest to follow them.
 * @type {(chat: Chat, tokens: number[]) => number} */
function advance(chat, tokens) {
  const { model, seen } = chat;
  const wantsPositions = model.inputs.some(({ name }) => name === 'position_ids');
  const inputs = {
    input_ids: row(tokens),
    attention_mask: row(Array(seen + tokens.length).fill(1)),
    ...(wantsPositions && { position_ids: row(tokens.map((_, index) => seen + index)) }),
  };
  const { logits } = model.run(inputs, { views: true });
  chat.seen += tokens.length;
  return best(lastScores(logits));
}

serve(open, (chat, { message }) => {
  const { config, tokenizer, model } = chat;
  if (message === undefined) {
    chat.seen = 0;
    return model.reset();
  }
  // A reply's closing token has not been run, so it opens the next turn.
  const turn = `${chat.seen ? '' : INTRODUCTION}<|im_end|>\n<|im_start|>user\n${message}<|im_end|>\n<|im_start|>assistant\n`;
  const { ids } = tokenizer.encode(turn, { add_special_tokens: false });
  if (chat.seen + ids.length + LONGEST_REPLY > config.max_position_embeddings) {
    throw new Error('The conversation is as long as the model allows. Start again.');
  }
  const show = streamer(tokenizer);
  let token = advance(chat, ids);
  for (let length = 0; token !== config.eos_token_id && length < LONGEST_REPLY; length++) {
    show(token);
    token = advance(chat, [token]);
  }
});
