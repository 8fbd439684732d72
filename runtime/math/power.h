// C's rules for the special cases of pow, on vectors of floats or of doubles.
#pragma once

#include "runtime/simd/vector.h"

namespace mote {

// `ordinary` is |x|^y, which need be right only for a finite x other than zero, and a y of at most 2^64 in size.
template <class Real, class Vector>
MOTE_INLINE Vector finish_power(Vector x, Vector y, Vector ordinary) {
  // Every number from here up is whole, and adding it rounds a smaller one.
  constexpr Real kWhole = sizeof(Real) == 4 ? Real(0x1p23) : Real(0x1p52);
  const Vector zero = {};
  const Vector one = zero + 1;
  const Vector infinity = zero + Real(__builtin_inf());
  const auto is_whole = [](Vector size) { return (size >= kWhole) | ((size + kWhole) - kWhole == size); };
  const Vector size = x < 0 ? -x : x;
  const Vector y_size = y < 0 ? -y : y;
  // No base but 1 survives a larger exponent.
  const auto is_extreme = (size == 0) | (size == infinity) | (y_size > Real(0x1p64));
  Vector power = is_extreme ? ((size > 1) == (y > 0) ? infinity : zero) : ordinary;
  power = size == 1 ? one : power;
  const auto has_sign = bit_cast<decltype(x < y)>(x) < 0;
  power = (has_sign & is_whole(y_size) & ~is_whole(y_size / 2)) ? -power : power;
  const auto is_undefined = (x != x) | (y != y) | ((x < 0) & (size < infinity) & ~is_whole(y_size));  // NOLINT: NaN
  power = is_undefined ? zero + Real(__builtin_nan("")) : power;
  return ((y == 0) | (x == 1)) ? one : power;
}

}  // namespace mote
