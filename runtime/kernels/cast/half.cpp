#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

MOTE_INLINE F32x4 from_f16(U16x4 x) { return widen_f16(x); }
MOTE_INLINE U16x4 to_f16(F32x4 x) { return narrow_f16(x); }

// Every layer of a float16 model passes its data through these two.
void widen_all(void* out, const void* a, const void*, const void*, size_t count, float, float) {
  auto* to = static_cast<float*>(out);
  const auto* from = static_cast<const uint16_t*>(a);
  MOTE_PLAIN_LOOP
  for (; kHalvesInBulk && count >= 2 * kLanes; count -= 2 * kLanes, from += 2 * kLanes, to += 2 * kLanes) {
    F32x4 first, second;
    widen_f16(from, first, second);
    store(to, first);
    store(to + kLanes, second);
  }
  map_conversion<float, uint16_t, from_f16>(to, from, nullptr, nullptr, count, 0, 0);
}

void narrow_all(void* out, const void* a, const void*, const void*, size_t count, float, float) {
  auto* to = static_cast<uint16_t*>(out);
  const auto* from = static_cast<const float*>(a);
  MOTE_PLAIN_LOOP
  for (; kHalvesInBulk && count >= 2 * kLanes; count -= 2 * kLanes, from += 2 * kLanes, to += 2 * kLanes) {
    narrow_f16(load(from), load(from + kLanes), to);
  }
  map_conversion<uint16_t, float, to_f16>(to, from, nullptr, nullptr, count, 0, 0);
}

}  // namespace

MOTE_CAST(cast_f16_f32, kFloat16, kFloat32, widen_all);
MOTE_CAST(cast_f32_f16, kFloat32, kFloat16, narrow_all);
MOTE_CAST(cast_bf16_f32, kBFloat16, kFloat32, map_conversion<float, uint16_t, widen_bf16>);
MOTE_CAST(cast_f32_bf16, kFloat32, kBFloat16, map_conversion<uint16_t, float, narrow_bf16>);

// Narrowing and widening again, inside a chain.
MOTE_UNARY(round_f16_f32, kFloat32, map_floats<round_f16, kHasVectorUnit ? 2 : 1>);
MOTE_UNARY(round_bf16_f32, kFloat32, map_floats<round_bf16>);

}  // namespace mote
