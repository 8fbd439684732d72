// float32 powers, as 2^(y log2 x) in float64: the product magnifies the logarithm's error by up to 150.
#include "runtime/math/power.h"

#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

using F64x4 = double __attribute__((vector_size(32)));

constexpr double kLn2 = 0.6931471805599453;

// For a positive, finite x and a finite y.
MOTE_INLINE F32x4 ordinary_power(F32x4 x, F32x4 y) {
  const I32x4 is_subnormal = x < 0x1p-126f;
  I32x4 whole;
  const F64x4 m = __builtin_convertvector(detail::split_mantissa(select(is_subnormal, x * 0x1p23f, x), whole), F64x4);
  const F64x4 exponent = __builtin_convertvector(whole - (is_subnormal & 23), F64x4);
  // log m = 2 atanh(s).
  const F64x4 s = (m - 1) / (m + 1);
  const F64x4 z = s * s;
  const F64x4 z2 = z * z;
  const F64x4 series =
      (1 + z * (1.0 / 3)) + z2 * ((0.2 + z * (1.0 / 7)) + z2 * ((1.0 / 9 + z * (1.0 / 11)) + z2 * (1.0 / 13)));
  const F64x4 power = __builtin_convertvector(y, F64x4) * (exponent + s * series * (2 / kLn2));

  // Beyond these bounds the result is zero or infinite, whatever the fraction.
  const F32x4 rounded = clamp(__builtin_convertvector(power, F32x4), -160.0f, 160.0f) + kRounder;
  const F64x4 fraction = power - __builtin_convertvector(rounded - kRounder, F64x4);
  const F64x4 r = __builtin_convertvector(clamp(__builtin_convertvector(fraction, F32x4), -1.0f, 1.0f), F64x4) * kLn2;
  const F64x4 r2 = r * r;
  const F64x4 high = (1.0 / 24 + r * (1.0 / 120)) + r2 * ((1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320));
  const F32x4 mantissa = __builtin_convertvector((1 + r) + r2 * ((0.5 + r * (1.0 / 6)) + r2 * high), F32x4);
  return detail::scaled_by_halves(mantissa, bits_of(rounded) + 254);
}

// Squares and cubes are products, as they are when the exponent is a constant.
MOTE_INLINE F32x4 product_or(F32x4 x, F32x4 y, F32x4 other) {
  return select(y == 2.0f, x * x, select(y == 3.0f, x * x * x, other));
}

MOTE_NOINLINE F32x4 unusual_power(F32x4 x, F32x4 y, F32x4 ordinary) {
  return product_or(x, y, finish_power<float>(x, y, ordinary));
}

MOTE_INLINE F32x4 power(F32x4 x, F32x4 y) {
  const F32x4 result = ordinary_power(abs(x), y);
  const I32x4 is_usual = (x > 0.0f) & (x < kInfinity) & (abs(y) < kInfinity) & (abs(y - 2.5f) != 0.5f);
  return any_lane(~is_usual) ? unusual_power(x, y, result) : result;
}

void powers(void* out, const void* a, const void* b, const void*, size_t count, float, float) {
  auto* to = static_cast<float*>(out);
  const auto* x = static_cast<const float*>(a);
  const auto* y = static_cast<const float*>(b);
  const auto while_exponent_is = [&](float exponent, auto product) __attribute__((always_inline)) {
    MOTE_PLAIN_LOOP
    for (; count >= kLanes && !any_lane(load(y) != exponent); count -= kLanes, to += kLanes, x += kLanes, y += kLanes) {
      store(to, product(load(x)));
    }
  };
  while_exponent_is(2, [](F32x4 base) { return base * base; });
  while_exponent_is(3, [](F32x4 base) { return base * base * base; });
  map_floats<power>(to, x, y, nullptr, count, 0, 0);
}

}  // namespace

MOTE_BINARY(pow_f32, kFloat32, powers);

}  // namespace mote
