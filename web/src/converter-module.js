import { compileOwn, compileSpare, compiled } from './compile.js';

/** Held weakly: its code takes megabytes, and most programs convert only as they start.
 * @type {WeakRef<WebAssembly.Module> | undefined} */
let recent;

export async function converterModule() {
  const module =
    recent?.deref() ??
    (await compileOwn(
      'converter',
      () => new URL('./mote-converter.wasm', import.meta.url),
      () => import('./spare-converter.js').then(compileSpare),
    ));
  compiled.delete('converter');
  recent = new WeakRef(module);
  return module;
}
