/** Urges the garbage collector to free wasm memory that is no longer used. V8 runs it when buffers have been added, not
 * when they are dropped, and does not count shared memory at all. A buffer's pages cost nothing while they are untouched.
 * @param {number} bytes */
export function urgeCollection(bytes) {
  try {
    new ArrayBuffer(bytes);
  } catch {
    // An engine collects before it refuses.
  }
}

/** For what a conversion leaves behind, which is several times the ONNX files. A small one is not worth a collection.
 * @type {(onnx: Uint8Array, files: Map<string, Uint8Array>) => number} */
export const leftoverBytes = (onnx, files) =>
  Math.min(2 ** 28, 4 * [onnx, ...files.values()].reduce((bytes, { length }) => bytes + length, 0));
