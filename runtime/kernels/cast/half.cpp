#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

MOTE_INLINE F32x4 from_f16(U16x4 x) { return widen_f16(x); }
MOTE_INLINE U16x4 to_f16(F32x4 x) { return narrow_f16(x); }

}  // namespace

MOTE_CAST(cast_f16_f32, kFloat16, kFloat32, map_conversion<float, uint16_t, from_f16>);
MOTE_CAST(cast_f32_f16, kFloat32, kFloat16, map_conversion<uint16_t, float, to_f16>);
MOTE_CAST(cast_bf16_f32, kBFloat16, kFloat32, map_conversion<float, uint16_t, widen_bf16>);
MOTE_CAST(cast_f32_bf16, kFloat32, kBFloat16, map_conversion<uint16_t, float, narrow_bf16>);

// Narrowing and widening again, inside a chain.
MOTE_UNARY(round_f16_f32, kFloat32, map_floats<round_f16>);
MOTE_UNARY(round_bf16_f32, kFloat32, map_floats<round_bf16>);

}  // namespace mote
