/** Electron can give its pages and their workers Node.js's modules, but their URLs and threads are a browser's.
 * @type {any} */
const process = /^(renderer|worker)$/.test(/** @type {any} */ (globalThis.process)?.type) ? {} : globalThis.process;

/** A module of Node.js, or undefined elsewhere. Bundlers leave this alone, as they would not an import.
 * @type {NodeJS.Process['getBuiltinModule']} */
export const nodeModule = (/** @type {string} */ name) => process?.getBuiltinModule?.(name);
