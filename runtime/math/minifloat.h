// Conversions between float32 and narrower binary formats, in integer arithmetic. They handle finite magnitudes only:
// each format has its own signs, infinities and NaNs.
#pragma once

#include <stdint.h>

namespace mote {

struct Minifloat {
  uint8_t fraction_bits;
  uint8_t bias;
};

// The code nearest to the float32 with these bits, ties to even, as if the exponent field had no upper limit.
constexpr uint32_t encode_magnitude(uint32_t bits, Minifloat format) {
  const int exponent = static_cast<int>(bits >> 23) - 127 + format.bias;
  int dropped = 23 - format.fraction_bits;
  uint32_t code = bits & 0x7fffff;
  if (exponent > 0) {
    code |= static_cast<uint32_t>(exponent) << 23;
  } else {
    code |= 0x800000;
    dropped += 1 - exponent;
    if (dropped > 24) return 0;
  }
  return (code + (1u << (dropped - 1)) - 1 + ((code >> dropped) & 1)) >> dropped;
}

// The bits of the float32 that equals this code.
constexpr uint32_t decode_magnitude(uint32_t code, Minifloat format) {
  if (code == 0) return 0;
  uint32_t exponent_offset = 127 - format.bias;
  for (; code >> format.fraction_bits == 0; code <<= 1) --exponent_offset;
  return (code << (23 - format.fraction_bits)) + (exponent_offset << 23);
}

}  // namespace mote
