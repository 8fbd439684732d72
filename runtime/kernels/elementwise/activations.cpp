// The float32 functions that follow convolutions. Each keeps a NaN.
#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

MOTE_INLINE F32x4 affine(F32x4 x, float alpha, float beta) { return x * alpha + beta; }
MOTE_INLINE F32x4 prelu(F32x4 x, F32x4 slope) { return select(x < 0.0f, x * slope, x); }
MOTE_INLINE F32x4 leaky_relu(F32x4 x, float alpha, float) { return prelu(x, splat(alpha)); }
MOTE_INLINE F32x4 hard_sigmoid(F32x4 x, float alpha, float beta) { return clamp(affine(x, alpha, beta), 0, 1); }
MOTE_INLINE F32x4 hard_swish(F32x4 x, float alpha, float beta) { return x * hard_sigmoid(x, alpha, beta); }
MOTE_INLINE F32x4 swish(F32x4 x, float alpha, float) { return detail::gated(x, x * (alpha * -detail::kLog2E)); }

}  // namespace

MOTE_UNARY(clamp_f32, kFloat32, map_floats<clamp, kUnrolled>);
MOTE_UNARY(affine_f32, kFloat32, map_floats<affine, kUnrolled>);
MOTE_BINARY(prelu_f32, kFloat32, map_floats<prelu>);
MOTE_UNARY(leaky_relu_f32, kFloat32, map_floats<leaky_relu, kUnrolled>);
MOTE_UNARY(hard_sigmoid_f32, kFloat32, map_floats<hard_sigmoid>);
MOTE_UNARY(hard_swish_f32, kFloat32, map_floats<hard_swish, kUnrolled>);
MOTE_UNARY(sigmoid_f32, kFloat32, map_floats<sigmoid>);
MOTE_UNARY(swish_f32, kFloat32, map_floats<swish>);
MOTE_UNARY(gelu_f32, kFloat32, map_floats<gelu>);
MOTE_UNARY(gelu_tanh_f32, kFloat32, map_floats<gelu_tanh>);
MOTE_UNARY(softplus_f32, kFloat32, map_floats<softplus>);

}  // namespace mote
