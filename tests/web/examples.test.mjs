// The examples and the demo, served as `npm run playground` serves them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Tokenizer } from '@huggingface/tokenizers';
import { ISOLATION } from '../../web/playground/server.mjs';
import { needsChromium, serve, useChromium } from './support/browser.mjs';
import { HUB, TEXT_FILES, WHISPER, download, downloadWhisper } from './support/hub.mjs';
import { ROOT, int64, tensor } from './support/models.mjs';
import { floats, node, onnxModel, tensorType } from './support/onnx.mjs';
import { PHONE, fitsWidth, shows, usePages } from './support/pages.mjs';
import { SPOKEN, needsSpeech, spokenWav } from './support/speech.mjs';

test('the Node.js example', () => {
  assert.match(String(execFileSync(process.execPath, [`${ROOT}/examples/node/classify.mjs`])), /^Trouser: Trouser$/m);
});

/** A language model with SmolLM2's ports, which knows only `script`: it counts its cache, and says the next token. */
function reciter(script, vocabulary) {
  const ids = (length) => tensorType('int64', ['batch', length]);
  return onnxModel({
    inputs: { input_ids: ids('new'), attention_mask: ids('all'), 'past_key_values.0.key': floats('batch', 'past') },
    constants: {
      script: { type: 'int64', data: BigInt64Array.from(script, BigInt), dims: [1, script.length] },
      vocabulary: int64(vocabulary),
      levels: tensor([0, 1]),
    },
    nodes: [
      node('Cast', ['input_ids'], ['added'], { to: 1 }),
      node('Concat', ['past_key_values.0.key', 'added'], ['present.0.key'], { axis: 1 }),
      node('Shape', ['present.0.key'], ['count'], { start: 1 }),
      node('Gather', ['script', 'count'], ['next'], { axis: 1 }),
      node('OneHot', ['next', 'vocabulary', 'levels'], ['logits']),
    ],
    outputs: { logits: floats(1, 1, vocabulary), 'present.0.key': floats('batch', 'all') },
  });
}

describe('pages', needsChromium, () => {
  const open = useChromium();
  const pages = usePages();

  test('the server keeps to its folders', async () => {
    for (const path of ['/package.json', '/dist/..%2fpackage.json'])
      assert.equal((await fetch(pages.origin + path)).status, 404);
  });

  test('the page example', async (t) => {
    await shows((await open(t, `${pages.origin}/examples/page/`)).page, 'output', 'T-shirt/top');
  });

  /** Notes each text that these elements come to have. */
  const watchTexts = (page, selector) =>
    page.evaluate((watched) => {
      globalThis.texts = new Set();
      const note = () =>
        document.querySelectorAll(watched).forEach(({ textContent }) => globalThis.texts.add(textContent));
      new MutationObserver(note).observe(document.body, { subtree: true, childList: true });
    }, selector);

  test('the chat page streams replies from a folder, remembers the conversation and starts again', async (t) => {
    const name = 'HuggingFaceTB/SmolLM2-135M-Instruct';
    await download(name, TEXT_FILES);
    const texts = TEXT_FILES.map((file) => readFileSync(join(HUB, name, file), 'utf8'));
    const [config, ...tokenizerFiles] = texts.map((text) => JSON.parse(text));
    const tokenizer = new Tokenizer(...tokenizerFiles);
    const turns = [
      ['Hello', 'Good morning, Zoë 😀'],
      ['Who are you?', 'A <b>small</b> model.'],
    ];
    const script = [
      '<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face',
      ...turns.flatMap(([said, reply]) => [
        `<|im_end|>\n<|im_start|>user\n${said}<|im_end|>\n<|im_start|>assistant\n`,
        reply,
      ]),
      '<|im_end|>',
    ].flatMap((text) => tokenizer.encode(text).ids);
    const folder = mkdtempSync(join(tmpdir(), 'mote-chat-'));
    t.after(() => rmSync(folder, { recursive: true }));
    mkdirSync(join(folder, 'onnx'));
    TEXT_FILES.forEach((file, index) => writeFileSync(join(folder, file), texts[index]));
    writeFileSync(join(folder, 'onnx/model_q4.onnx'), reciter(script, config.vocab_size));

    const { page, errors } = await open(t, `${pages.origin}/examples/chat/`, PHONE);
    await page.fill('#address', `${pages.origin}/nowhere`);
    await page.click('#load');
    await shows(page, '#error', /nowhere.*404/);
    await page.setInputFiles('#folder', folder);
    await watchTexts(page, '.reply');
    for (const conversation of [turns, turns.slice(0, 1)]) {
      for (const [said] of conversation) {
        await page.fill('#message', said);
        await page.getByText('Send').click();
      }
      await page.click('#restart', { trial: true });
      assert.deepEqual(await page.locator('#turns li').allTextContents(), conversation.flat());
      await page.click('#restart');
    }
    assert.ok(await page.evaluate(() => globalThis.texts.has('Good morning')));
    assert.deepEqual([errors, await fitsWidth(page)], [[], true]);
  });

  test('the transcription page streams the words of a recording', needsSpeech, async (t) => {
    await downloadWhisper();
    const hub = await serve(t, { '/': HUB }, { ...ISOLATION, 'access-control-allow-origin': '*' });
    const { page, errors } = await open(t, `${pages.origin}/examples/transcribe/`, PHONE);
    page.setDefaultTimeout(180_000);
    await page.fill('#address', `${hub}/${WHISPER}`);
    await page.click('#load');
    await shows(page, '#status', 'Ready');
    await watchTexts(page, '#text');
    await page.setInputFiles('#audio', { name: 'speech.wav', mimeType: 'audio/wav', buffer: spokenWav() });
    await shows(page, '#text', /\w/);
    await page.waitForSelector('#controls:enabled', { state: 'attached' });
    assert.match(await page.textContent('#text'), SPOKEN);
    assert.ok(await page.evaluate(() => globalThis.texts.size > 4));
    assert.deepEqual([errors, await fitsWidth(page)], [[], true]);
  });

  test('the demo classifies a sample and a painting', async (t) => {
    const { page, errors } = await open(t, `${pages.origin}/examples/demo/`, PHONE);
    await page.getByTitle('Trouser').click();
    await shows(page, '#answer', 'Trouser');
    await page.click('#clear');
    await shows(page, '#answer', '–');
    assert.doesNotMatch(await page.textContent('#classes'), /%/);
    await page.click('#pad');
    await shows(page, '#answer', /\w/);
    assert.deepEqual([errors, await fitsWidth(page)], [[], true]);
  });
});
