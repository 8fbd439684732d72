/** A module of Node.js, or undefined elsewhere. Bundlers leave this alone, as they would not an import.
 * @type {NodeJS.Process['getBuiltinModule']} */
export const nodeModule = (/** @type {string} */ name) =>
  /** @type {any} */ (globalThis.process?.getBuiltinModule?.(name));
