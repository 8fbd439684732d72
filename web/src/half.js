// The two 16-bit float formats. Each has a sign bit, `fractionBits` of fraction, and an exponent in the rest.

/** @type {(value: number, fractionBits: number) => number} */
function encode(value, fractionBits) {
  const infinity = (0x7fff >> fractionBits) << fractionBits;
  if (Number.isNaN(value)) return infinity | (1 << (fractionBits - 1));
  const leastExponent = 2 - 2 ** (14 - fractionBits);
  const magnitude = Math.min(Math.abs(value), 2 ** 128);
  // If log2 errs beside a power of two, the rounding below lands on that power all the same.
  const exponent = Math.max(Math.floor(Math.log2(magnitude)), leastExponent);
  // Adding 2^52 leaves no room for a fraction, so the addition itself rounds, ties to even.
  const significand = magnitude / 2 ** (exponent - fractionBits) + 2 ** 52 - 2 ** 52;
  const sign = value < 0 || 1 / value < 0 ? 0x8000 : 0;
  return sign | Math.min(((exponent - leastExponent) << fractionBits) + significand, infinity);
}

/** @type {(bits: number, fractionBits: number) => number} */
function decode(bits, fractionBits) {
  const one = 1 << fractionBits;
  const largest = 0x7fff >> fractionBits;
  const exponent = (bits >> fractionBits) & largest;
  const fraction = (bits & (one - 1)) / one;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === largest) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - (largest >> 1));
}

/** @param {ArrayLike<number>} values */
export const toFloat16 = (values) => Uint16Array.from(values, (value) => encode(value, 10));
/** @param {ArrayLike<number>} bits */
export const fromFloat16 = (bits) => Float32Array.from(bits, (half) => decode(half, 10));
/** @param {ArrayLike<number>} values */
export const toBFloat16 = (values) => Uint16Array.from(values, (value) => encode(value, 7));
/** @param {ArrayLike<number>} bits */
export const fromBFloat16 = (bits) => Float32Array.from(bits, (half) => decode(half, 7));
