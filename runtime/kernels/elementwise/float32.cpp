// Arithmetic, comparisons and elementary functions of float32.
#include "runtime/kernels/elementwise/map.h"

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
MOTE_UNARY(log1p_f32, kFloat32, map_floats<log1p>);
MOTE_UNARY(tanh_f32, kFloat32, map_floats<tanh>);
MOTE_UNARY(erf_f32, kFloat32, map_floats<erf>);
MOTE_COMPARISON(equal_f32, kFloat32, map_lanes<Bool, float, kIsEqual>);
MOTE_COMPARISON(less_f32, kFloat32, map_lanes<Bool, float, kIsLess>);
MOTE_COMPARISON(less_equal_f32, kFloat32, map_lanes<Bool, float, kIsLessOrEqual>);

}  // namespace mote
