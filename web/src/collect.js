/** Urges the garbage collector to free a shared memory that is no longer used. V8 does not count such memory, so it sees
 * no reason to run. It does count an ordinary buffer, whose pages cost nothing while they are untouched.
 * @param {number} bytes */
export function urgeCollection(bytes) {
  try {
    new ArrayBuffer(bytes);
  } catch {
    // An engine collects before it refuses.
  }
}
