// Arithmetic, comparisons and elementary functions of float32.
#include "runtime/kernels/elementwise/map.h"
#include "runtime/math/float64.h"

namespace mote {
namespace {

MOTE_INLINE F32x4 add(F32x4 a, F32x4 b) { return a + b; }
MOTE_INLINE F32x4 sub(F32x4 a, F32x4 b) { return a - b; }
MOTE_INLINE F32x4 mul(F32x4 a, F32x4 b) { return a * b; }
MOTE_INLINE F32x4 divide(F32x4 a, F32x4 b) { return a / b; }
MOTE_INLINE F32x4 negate(F32x4 x) { return -x; }
MOTE_INLINE F32x4 root(F32x4 x) { return sqrt(x); }

MOTE_INLINE F32x4 exp_minus_one(F32x4 x) {
  // Half the scale, since all of it overflows a little before the result does.
  const auto [exponent, excess] = detail::reduce_exp(clamp(x, -40.0f, 89.0f), 126);
  const F32x4 scale = from_bits(exponent << 23);
  return select(abs(x) < 0x1p-25f, x, ((scale - 0.5f) + scale * excess) * 2.0f);
}

// sin(|x| + turn pi/2).
MOTE_NOINLINE F32x4 turned_sin(F32x4 x, uint32_t turn) {
  const F32x4 size = abs(x);
  const F32x4 rounded = size * 0.636619772f + detail::kRounder;
  const F32x4 n = rounded - detail::kRounder;
  // pi/2 in parts of twelve bits, whose products with an n below 2^12 are exact.
  const F32x4 r = (((size - n * 0x1.922p0f) + n * 0x1.2aep-18f) + n * 0x1.deap-31f) - n * 0x1.184698p-44f;
  const F32x4 z = r * r;
  const F32x4 sine = r + r * z * detail::polynomial(z, -0.166666538f, 0.00833210163f, -0.000195067973f);
  const F32x4 cosine = detail::polynomial(z, 1.0f, -0.5f, 0.0416666456f, -0.00138873013f, 2.44306648e-05f);
  const U32x4 quadrant = bits_of(rounded) + turn;
  F32x4 result = from_bits(bits_of(select((quadrant & 1u) == 0u, sine, cosine)) ^ ((quadrant & 2u) << 30));

  constexpr float kLargest = 6400;
  if (any_lane(size > kLargest)) {
    MOTE_PLAIN_LOOP
    for (size_t lane = 0; lane < kLanes; ++lane) {
      if (size[lane] > kLargest) result[lane] = static_cast<float>(turn ? f64::cos(size[lane]) : f64::sin(size[lane]));
    }
  }
  return result;
}

MOTE_INLINE F32x4 sine(F32x4 x) { return from_bits(bits_of(turned_sin(x, 0)) ^ (bits_of(x) & 0x80000000u)); }
MOTE_INLINE F32x4 cosine(F32x4 x) { return turned_sin(x, 1); }

MOTE_INLINE F32x4 arc_tangent(F32x4 x) {
  // Turning by pi/4 or pi/2 leaves an angle within pi/8 of zero.
  const F32x4 size = abs(x);
  const I32x4 is_small = size < 0.414213562f;
  const I32x4 is_large = size > 2.41421356f;
  const F32x4 r = select(is_small, size, select(is_large, splat(-1.0f), size - 1.0f)) /
                  select(is_small, splat(1.0f), select(is_large, size, size + 1.0f));
  const F32x4 turns = select(is_small, splat(0.0f), select(is_large, splat(2.0f), splat(1.0f)));
  const F32x4 z = r * r;
  const F32x4 tail =
      r * z * detail::polynomial(z, -0.333333164f, 0.199985564f, -0.142448038f, 0.106015585f, -0.0609482676f);
  return with_sign_of(abs(turns * 0.785398185f + (r + (tail - turns * 2.18556950e-8f))), x);
}

MOTE_INLINE I32x4 equal(F32x4 a, F32x4 b) { return a == b; }
MOTE_INLINE I32x4 less(F32x4 a, F32x4 b) { return a < b; }
MOTE_INLINE I32x4 less_equal(F32x4 a, F32x4 b) { return a <= b; }

template <I32x4 kCompare(F32x4, F32x4)>
void compare(void* out, const void* a, const void* b, const void*, size_t count, float, float) {
  auto* to = static_cast<Bool*>(out);
  const auto* x = static_cast<const float*>(a);
  const auto* y = static_cast<const float*>(b);
  size_t i = 0;
  MOTE_PLAIN_LOOP
  for (; kHasVectorUnit && i + kLanes <= count; i += kLanes) {
    store(to + i, __builtin_convertvector(-kCompare(load(x + i), load(y + i)), U8x4));
  }
  MOTE_PLAIN_LOOP
  for (; i < count; ++i) to[i] = kCompare(splat(x[i]), splat(y[i]))[0] & 1;
}

}  // namespace

MOTE_BINARY(add_f32, kFloat32, map_floats<add, kUnrolled>);
MOTE_BINARY(sub_f32, kFloat32, map_floats<sub, kUnrolled>);
MOTE_BINARY(mul_f32, kFloat32, map_floats<mul, kUnrolled>);
MOTE_BINARY(div_f32, kFloat32, map_floats<divide>);
MOTE_BINARY(max_f32, kFloat32, map_floats<maximum>);
MOTE_BINARY(min_f32, kFloat32, map_floats<minimum>);
MOTE_UNARY(neg_f32, kFloat32, map_floats<negate>);
MOTE_UNARY(abs_f32, kFloat32, map_floats<abs>);
MOTE_UNARY(floor_f32, kFloat32, map_floats<floor>);
MOTE_UNARY(ceil_f32, kFloat32, map_floats<ceil>);
MOTE_UNARY(round_f32, kFloat32, map_floats<round>);
MOTE_UNARY(sqrt_f32, kFloat32, map_floats<root>);
MOTE_UNARY(exp_f32, kFloat32, map_floats<exp>);
MOTE_UNARY(expm1_f32, kFloat32, map_floats<exp_minus_one>);
MOTE_UNARY(log_f32, kFloat32, map_floats<log>);
MOTE_UNARY(sin_f32, kFloat32, map_floats<sine>);
MOTE_UNARY(cos_f32, kFloat32, map_floats<cosine>);
MOTE_UNARY(atan_f32, kFloat32, map_floats<arc_tangent>);
MOTE_UNARY(tanh_f32, kFloat32, map_floats<tanh>);
MOTE_UNARY(erf_f32, kFloat32, map_floats<erf>);
MOTE_COMPARISON(equal_f32, kFloat32, compare<equal>);
MOTE_COMPARISON(less_f32, kFloat32, compare<less>);
MOTE_COMPARISON(less_equal_f32, kFloat32, compare<less_equal>);

}  // namespace mote
