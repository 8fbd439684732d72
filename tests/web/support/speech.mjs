// A sentence, as the eSpeak NG synthesiser says it.
import { execFileSync } from 'node:child_process';
import { needs, needsChromium, onPath } from './browser.mjs';

export const needsSpeech = needsChromium.skip ? needsChromium : needs(onPath('espeak-ng'), 'espeak-ng');

export const SPOKEN = /the weather is very nice today/i;
export const spokenWav = () =>
  execFileSync('espeak-ng', ['--stdout', '-v', 'en-us', '-s', '140', 'The weather is very nice today.']);
