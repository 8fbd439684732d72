// Sorting by 64-bit keys, for the types that a Tournament does not take.
#pragma once

#include "runtime/simd/vector.h"

namespace mote {

inline constexpr uint64_t kKeySign = uint64_t{1} << 63;

// Keys ascend as their values do. The two zeros are equal, and every NaN lies above infinity.
inline uint64_t order_key(int64_t value) { return static_cast<uint64_t>(value) ^ kKeySign; }

inline uint64_t order_key(double value) {
  const uint64_t magnitude = bit_cast<uint64_t>(value) & ~kKeySign;
  if (__builtin_isnan(value)) return UINT64_MAX;
  return value < 0 ? kKeySign - magnitude : kKeySign + magnitude;
}

struct alignas(8) Ranked {
  uint64_t key;
  uint32_t index;
};

// A heap has the entry with the highest key, and of those the highest index, in front.
void make_heap(Ranked* heap, size_t count);
// Puts `entry` in place of the front one.
void replace_front(Ranked* heap, size_t count, Ranked entry);

}  // namespace mote
