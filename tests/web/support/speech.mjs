// A sentence, as the eSpeak NG synthesiser says it.
import { execFileSync } from 'node:child_process';
import { needs, needsChromium, onPath } from './browser.mjs';

export const needsSpeech = needsChromium.skip ? needsChromium : needs(onPath('espeak-ng'), 'espeak-ng');

/** Whisper-tiny is unsure of this voice's first words. */
export const SPOKEN = /nice today/i;
export const spokenWav = () =>
  execFileSync('espeak-ng', ['--stdout', '-v', 'en-us', '-s', '140', 'The weather is very nice today.']);
