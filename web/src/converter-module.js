import { compileOwn, compileSpare } from './compile.js';

export const converterModule = () =>
  compileOwn(
    'converter',
    () => new URL('./mote-converter.wasm', import.meta.url),
    () => import('./spare-converter.js').then(compileSpare),
  );
