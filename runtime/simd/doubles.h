// As many doubles as fit a vector: two, or one where there is no vector unit. Lanes never affect each other's bits.
#pragma once

#include "runtime/simd/vector.h"

namespace mote::f64 {

inline constexpr size_t kWidth = kHasVectorUnit ? 2 : 1;

// Operators work lane by lane, and so does `?:`, which moves bits.
using Doubles = double __attribute__((vector_size(8 * kWidth)));
using Words = uint64_t __attribute__((vector_size(8 * kWidth)));

inline constexpr uint64_t kSignBit = uint64_t{1} << 63;
// Adding this rounds a small number to an integer, and leaves that integer in the low bits.
inline constexpr double kRounder = 0x1.8p52;

MOTE_INLINE Doubles splat(double x) { return x - Doubles{}; }
MOTE_INLINE Words bits_of(Doubles x) { return bit_cast<Words>(x); }
MOTE_INLINE Doubles from_bits(Words bits) { return bit_cast<Doubles>(bits); }
MOTE_INLINE Doubles abs(Doubles x) { return from_bits(bits_of(x) & ~kSignBit); }
MOTE_INLINE Doubles with_sign_of(Doubles magnitude, Doubles source) {
  return from_bits(bits_of(abs(magnitude)) | (bits_of(source) & kSignBit));
}

// Keeps a NaN.
MOTE_INLINE Doubles clamp(Doubles x, double low, double high) {
  x = x < low ? splat(low) : x;
  return high < x ? splat(high) : x;
}

MOTE_INLINE bool any(auto mask) {
  if constexpr (sizeof mask == sizeof(I32x4)) {
    return any_lane(bit_cast<I32x4>(mask));
  } else {
    return mask[0] != 0;
  }
}

// c0 + c1 x + c2 x² + ..., two terms at a time, which halves the chain of products that wait for each other.
template <class... Rest>
MOTE_INLINE Doubles polynomial(Doubles x, double c0, double c1, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return x * c1 + c0;
  } else if constexpr (sizeof...(rest) == 1) {
    return x * polynomial(x, c1, rest...) + c0;
  } else {
    return (x * c1 + (x * x) * polynomial(x, rest...)) + c0;
  }
}

}  // namespace mote::f64
