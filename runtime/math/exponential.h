// The exponential and the logarithm of doubles, inline. A loop around them keeps their constants at hand, which V8
// otherwise builds again in every call.
#pragma once

#include "runtime/math/float64.h"

namespace mote::f64 {

// ln 2 in two parts. The first is short enough for its products with exponents to be exact.
constexpr double kLn2High = 0x1.62e42ffp-1;
constexpr double kLn2Low = -0x1.718432a1b0e26p-35;

// An unevaluated sum, with about twice a double's digits.
struct Wide {
  Doubles high;
  Doubles low;
};

// `large` is zero, or has an exponent at least as high as that of `small`.
MOTE_INLINE Wide exact_sum(Doubles large, Doubles small) {
  const Doubles sum = large + small;
  return {sum, (large - sum) + small};
}

// e^x = 2^n (1 + excess). The low bits of `exponent` hold n + bias.
struct ReducedExp {
  Words exponent;
  Wide excess;
};

MOTE_INLINE ReducedExp reduce_exp(Doubles x, Doubles x_low, double bias) {
  const Doubles rounded = x * 1.4426950408889634 + (kRounder + bias);
  const Doubles n = rounded - (kRounder + bias);
  const Doubles high = x - n * kLn2High;
  const Doubles low = x_low - n * kLn2Low;
  const Doubles r = high + low;
  // e^r = 1 + r + r c / (2 - c), where c = r + 2 - r coth(r / 2). The fit is for r within ln 2 / 2 of zero.
  const Doubles c = r - (r * r) * polynomial(r * r, 0.1666666666666666, -0.0027777777777563957, 6.613756471400626e-05,
                                             -1.653405968872539e-06, 4.143749871385379e-08);
  return {bits_of(rounded), {high, low + r * c / (2 - c)}};
}

MOTE_INLINE Doubles exp_of_sum(Doubles x, Doubles x_low) {
  const auto [exponent, excess] = reduce_exp(clamp(x, -746, 710), x_low, 2046);
  const Wide sum = exact_sum(splat(1), excess.high);
  // The scale comes in two halves, so that results can be subnormal or overflow.
  const Words half = exponent >> 1;
  return (sum.high + (sum.low + excess.low)) * from_bits(half << 52) * from_bits((exponent - half) << 52);
}

// x = 2^n (1 + f), with 1 + f from sqrt(1/2) to sqrt(2). For a positive, finite x.
struct ReducedLog {
  Doubles n;
  Doubles f;
};

MOTE_INLINE ReducedLog reduce_log(Doubles x) {
  constexpr uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr uint64_t kBias = 1024;
  Doubles offset = splat(kRounder + kBias);
  if (const auto is_subnormal = x < 0x1p-1022; any(is_subnormal)) {
    x = is_subnormal ? x * 0x1p52 : x;
    offset = is_subnormal ? offset + 52 : offset;
  }
  const Words moved = bits_of(x) + ((kBias << 52) - kRootHalf);
  return {from_bits((moved >> 52) + bit_cast<uint64_t>(kRounder)) - offset,
          from_bits((moved & 0xfffffffffffffU) + kRootHalf) - 1};
}

MOTE_INLINE Doubles exp(Doubles x) { return exp_of_sum(x, -Doubles{}); }

MOTE_INLINE Doubles log(Doubles x) {
  const auto [n, f] = reduce_log(x);
  // log(1 + f) = 2 atanh(s), and 2s = f - s f. The fit is for s within 0.172 of zero.
  const Doubles s = f / (f + 2);
  const Doubles z = s * s;
  const Doubles tail = z * polynomial(z, 0.666666666666667, 0.3999999999989819, 0.28571428626570206, 0.2222221103781659,
                                      0.18182896183483085, 0.15331487235865734, 0.14619343453512615);
  const Doubles result = n * kLn2High + (f - (s * (f - tail) - n * kLn2Low));
  const auto is_special = ~((x > 0) & (x < kInfinity));
  if (!any(is_special)) return result;
  return is_special ? (x == 0 ? splat(-kInfinity) : x < 0 ? splat(kNaN) : x) : result;
}

}  // namespace mote::f64
