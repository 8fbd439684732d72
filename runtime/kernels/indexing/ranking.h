// Sorting by keys that order every numeric type alike.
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

inline uint64_t order_key(float value) {
  const uint32_t magnitude = __builtin_isnan(value) ? 0x7fffffff : bit_cast<uint32_t>(value) & 0x7fffffff;
  return value < 0 ? 0x80000000 - magnitude : 0x80000000 + magnitude;
}

struct alignas(8) Ranked {
  uint64_t key;
  uint32_t index;
};

// A heap has the entry with the highest key, and of those the highest index, in front.
void make_heap(Ranked* heap, size_t count);
// Puts `entry` in place of the front one.
void replace_front(Ranked* heap, size_t count, Ranked entry);

// Sorts by key, and keeps the order of equal ones. `spare` has room for as many. Returns whichever holds the result.
const Ranked* sort_by_bytes(Ranked* entries, Ranked* spare, size_t count);

}  // namespace mote
