// Arithmetic, comparisons and elementary functions of float32.
#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

MOTE_INLINE Floats add(Floats a, Floats b) { return a + b; }
MOTE_INLINE Floats sub(Floats a, Floats b) { return a - b; }
MOTE_INLINE Floats mul(Floats a, Floats b) { return a * b; }
MOTE_INLINE Floats divide(Floats a, Floats b) { return a / b; }
MOTE_INLINE Floats negate(Floats x) { return -x; }

MOTE_INLINE Floats exp_minus_one(Floats x) {
  // Half the scale, since all of it overflows a little before the result does.
  const auto [exponent, excess] = detail::reduce_exp(clamp(x, -40.0f, 89.0f), 126);
  const Floats scale = from_bits(exponent << 23);
  return select(abs(x) < 0x1p-25f, x, ((scale - 0.5f) + scale * excess) * 2.0f);
}

}  // namespace

MOTE_BINARY(add_f32, kFloat32, map_floats<add, kUnrolled>);
MOTE_BINARY(sub_f32, kFloat32, map_floats<sub, kUnrolled>);
MOTE_BINARY(mul_f32, kFloat32, map_floats<mul, kUnrolled>);
MOTE_BINARY(div_f32, kFloat32, map_floats<divide>);
MOTE_BINARY(max_f32, kFloat32, map_floats<maximum<Floats>>);
MOTE_BINARY(min_f32, kFloat32, map_floats<minimum<Floats>>);
MOTE_UNARY(neg_f32, kFloat32, map_floats<negate>);
MOTE_UNARY(abs_f32, kFloat32, map_floats<abs<Floats>>);
MOTE_UNARY(floor_f32, kFloat32, map_floats<floor<Floats>>);
MOTE_UNARY(ceil_f32, kFloat32, map_floats<ceil<Floats>>);
MOTE_UNARY(round_f32, kFloat32, map_floats<round<Floats>>);
MOTE_UNARY(sqrt_f32, kFloat32, map_floats<sqrt<Floats>>);
MOTE_UNARY(exp_f32, kFloat32, map_floats<exp<Floats>>);
MOTE_UNARY(expm1_f32, kFloat32, map_floats<exp_minus_one>);
MOTE_UNARY(log_f32, kFloat32, map_floats<log<Floats>>);
MOTE_UNARY(log1p_f32, kFloat32, map_floats<log1p<Floats>>);
MOTE_UNARY(tanh_f32, kFloat32, map_floats<tanh<Floats>>);
MOTE_UNARY(erf_f32, kFloat32, map_floats<erf<Floats>>);
MOTE_COMPARISON(equal_f32, kFloat32, map_lanes<Bool, float, kIsEqual>);
MOTE_COMPARISON(less_f32, kFloat32, map_lanes<Bool, float, kIsLess>);
MOTE_COMPARISON(less_equal_f32, kFloat32, map_lanes<Bool, float, kIsLessOrEqual>);

}  // namespace mote
