// Public models, fetched once from Hugging Face into mote's cache folder.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

export const HUB = join(process.env.MOTE_CACHE ?? join(homedir(), '.cache/mote'), 'hub');

export async function download(model, names) {
  for (const name of names) {
    const path = join(HUB, model, name);
    if (existsSync(path)) continue;
    const response = await fetch(
      `${process.env.HF_ENDPOINT ?? 'https://huggingface.co'}/${model}/resolve/main/${name}`,
    );
    assert.ok(response.ok, `${model}/${name}: ${response.status}`);
    mkdirSync(dirname(path), { recursive: true });
    // Another test file may be fetching the same.
    const unfinished = `${path}.${randomUUID()}`;
    await writeFile(unfinished, response.body);
    renameSync(unfinished, path);
  }
}

export const TEXT_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json'];

export const WHISPER = 'Xenova/whisper-tiny';
export const downloadWhisper = () =>
  download(WHISPER, [
    ...TEXT_FILES,
    'generation_config.json',
    'preprocessor_config.json',
    'onnx/encoder_model_quantized.onnx',
    'onnx/decoder_model_merged_quantized.onnx',
  ]);
