#include "runtime/kernels/indexing/tournament.h"

#include "runtime/simd/scalar.h"

namespace mote {
namespace {

constexpr size_t kGroup = 4 * kLanes;
// Below the key of every float.
constexpr int32_t kAbsent = INT32_MIN;

size_t level_size(size_t entries) { return round_up(max<size_t>(entries, 1), kGroup); }

MOTE_INLINE I32x4 higher(I32x4 a, I32x4 b) { return a < b ? b : a; }

// The highest of function(keys, quarter) over the four quarters of a group.
MOTE_INLINE int32_t highest(const int32_t* group, auto function) {
  const auto quarter = [&](int index) { return function(load<I32x4>(group + index * kLanes), index); };
  I32x4 best = higher(higher(quarter(0), quarter(1)), higher(quarter(2), quarter(3)));
  best = higher(best, __builtin_shufflevector(best, best, 2, 3, 0, 1));
  return higher(best, __builtin_shufflevector(best, best, 1, 0, 3, 2))[0];
}

MOTE_INLINE int32_t best_of(const int32_t* group) {
  return highest(group, [](I32x4 keys, int) { return keys; });
}

MOTE_INLINE size_t first_place_of(int32_t key, const int32_t* group) {
  const auto from_end = [key](I32x4 keys, int quarter) {
    return (keys == key) & (I32x4{16, 15, 14, 13} - 4 * quarter);
  };
  return kGroup - static_cast<size_t>(highest(group, from_end));
}

}  // namespace

uint64_t Tournament::scratch_bytes(size_t count) {
  uint64_t keys = kGroup;
  for (size_t size = level_size(count); size > kGroup; size = level_size(size / kGroup)) keys += size;
  return keys * sizeof(int32_t);
}

Tournament::Tournament(uint8_t* scratch, size_t count) : count_(count) {
  levels_[0] = reinterpret_cast<int32_t*>(scratch);
  for (size_t size = level_size(count);; size = level_size(size / kGroup), ++top_) {
    levels_[top_ + 1] = levels_[top_] + size;
    // Only the last group of a level has places that nothing fills.
    for (size_t place = size - kGroup; place < size; ++place) levels_[top_][place] = kAbsent;
    if (size == kGroup) break;
  }
}

void Tournament::enter(const float* values, bool largest, const float* threshold) {
  const I32x4 reversed = I32x4{} - (largest ? 0 : 1);
  const I32x4 takes_all = I32x4{} - (threshold == nullptr ? 1 : 0);
  const F32x4 bound = splat(threshold != nullptr ? *threshold : 0);
  const auto keys_of = [=](F32x4 x) __attribute__((always_inline)) {
    constexpr I32x4 kNaNSize = I32x4{} + 0x7f800001;
    const I32x4 size = bit_cast<I32x4>(x) & INT32_MAX;
    const I32x4 negated = (x < 0.0f) ^ reversed;
    const I32x4 keys = ((size < kNaNSize ? size : kNaNSize) ^ negated) - negated;
    return ((x > bound) | takes_all) != 0 ? keys : I32x4{} + kAbsent;
  };
  int32_t* const keys = levels_[0];
  size_t at = 0;
  for (const size_t count = count_; at + kLanes <= count; at += kLanes) store(keys + at, keys_of(load(values + at)));
  for (; at < count_; ++at) keys[at] = keys_of(splat(values[at]))[0];
  for (int level = 0; level < top_; ++level) {
    int32_t* const end = levels_[level + 1];
    int32_t* winner = end;
    for (const int32_t* group = levels_[level]; group != end; group += kGroup) *winner++ = best_of(group);
  }
  best_ = best_of(levels_[top_]);
}

int32_t Tournament::take() {
  if (best_ == kAbsent) return -1;
  size_t winner = 0;
  for (int level = top_; level >= 0; --level) {
    winner = winner * kGroup + first_place_of(best_, levels_[level] + winner * kGroup);
  }
  int32_t best = kAbsent;
  size_t place = winner;
  for (int level = 0; level <= top_; ++level) {
    levels_[level][place] = best;
    place /= kGroup;
    best = best_of(levels_[level] + place * kGroup);
  }
  best_ = best;
  return static_cast<int32_t>(winner);
}

}  // namespace mote
