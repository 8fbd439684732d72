// UTF-8 in plain ECMAScript, since an AudioWorklet has neither TextDecoder nor TextEncoder.

/** Bytes that are not UTF-8 are read as Latin-1.
 * @param {Uint8Array} bytes */
export function decodeText(bytes) {
  let latin1 = '';
  for (const byte of bytes) latin1 += String.fromCharCode(byte);
  try {
    return decodeURIComponent(escape(latin1));
  } catch {
    return latin1;
  }
}

/** @param {string} text */
export function encodeText(text) {
  const wellFormed = text.replace(/[\ud800-\udfff]/gu, '\ufffd');
  return Uint8Array.from(unescape(encodeURIComponent(wellFormed)), (character) => character.charCodeAt(0));
}

/**
 * @param {Uint8Array} memory
 * @param {number} address of a C string
 */
export const textAt = (memory, address) => decodeText(memory.subarray(address, memory.indexOf(0, address)));
