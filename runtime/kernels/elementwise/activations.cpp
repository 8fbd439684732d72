// The float32 functions that follow convolutions. Each keeps a NaN.
#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

MOTE_INLINE Floats affine(Floats x, float alpha, float beta) { return x * alpha + beta; }
MOTE_INLINE Floats prelu(Floats x, Floats slope) { return select(x < 0.0f, x * slope, x); }
MOTE_INLINE Floats leaky_relu(Floats x, float alpha, float) { return prelu(x, splat<Floats>(alpha)); }
MOTE_INLINE Floats hard_sigmoid(Floats x, float alpha, float beta) { return clamp(affine(x, alpha, beta), 0, 1); }
MOTE_INLINE Floats hard_swish(Floats x, float alpha, float beta) { return x * hard_sigmoid(x, alpha, beta); }
MOTE_INLINE Floats swish(Floats x, float alpha, float) { return detail::gated(x, x * (alpha * -detail::kLog2E)); }

}  // namespace

MOTE_UNARY(clamp_f32, kFloat32, map_floats<clamp<Floats>, kUnrolled>);
MOTE_UNARY(affine_f32, kFloat32, map_floats<affine, kUnrolled>);
MOTE_BINARY(prelu_f32, kFloat32, map_floats<prelu>);
MOTE_UNARY(leaky_relu_f32, kFloat32, map_floats<leaky_relu, kUnrolled>);
MOTE_UNARY(hard_sigmoid_f32, kFloat32, map_floats<hard_sigmoid>);
MOTE_UNARY(hard_swish_f32, kFloat32, map_floats<hard_swish, kUnrolled>);
MOTE_UNARY(sigmoid_f32, kFloat32, map_floats<sigmoid<Floats>>);
MOTE_UNARY(swish_f32, kFloat32, map_floats<swish>);
MOTE_UNARY(gelu_f32, kFloat32, map_floats<gelu<Floats>>);
MOTE_UNARY(gelu_tanh_f32, kFloat32, map_floats<gelu_tanh<Floats>>);
MOTE_UNARY(softplus_f32, kFloat32, map_floats<softplus<Floats>>);

}  // namespace mote
