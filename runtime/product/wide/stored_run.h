// The inner loop of stream_strips, where a vector holds several of a strip's.
#pragma once

#include "runtime/product/strips.h"

#ifdef MOTE_AVX

namespace mote {

// Adds to each part's total the products of one row with that part's codes and the higher ones in their elements.
template <int kBits>
MOTE_INLINE void add_stored_run(const uint16_t* from, const uint16_t* end, const uint32_t* a, U32x4* totals) {
  using Stored = VectorOf<int16_t, 2 * kWideLanes>;
  constexpr size_t kInElement = 16 / kBits, kUnit = kRunUnit * kBits;
  // Each lane's pair of rows, in the first vector of a unit.
  Words pairs;
#pragma GCC unroll 16
  for (size_t lane = 0; lane < kWideLanes; ++lane) pairs[lane] = lane / kBits;
  Words sums[kInElement] = {};
  for (; from != end; from += kUnit, a += kTileRows * kLanes) {
#pragma GCC unroll 4
    for (size_t at = 0; at < kUnit; at += 2 * kWideLanes) {
      if (at % 32 == 0) __builtin_prefetch(from + at + 512);
      const Words integers = spread_words(a, pairs + static_cast<uint32_t>(at / (2 * kBits)));
      const auto stored = load<Stored>(from + at);
#pragma GCC unroll 4
      for (size_t i = 0; i < kInElement; ++i) {
        sums[i] = PairDot::add(sums[i], integers, bit_cast<Words>(stored >> static_cast<int16_t>(i * kBits)));
      }
    }
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < kInElement; ++i) {
    const Words lanes = sums[i];
#pragma GCC unroll 4
    for (size_t quarter = 0; quarter < kWideLanes / kLanes; ++quarter) {
      const size_t first = quarter * kLanes;
      totals[quarter * kInElement % kStripParts + i] +=
          U32x4{lanes[first], lanes[first + 1], lanes[first + 2], lanes[first + 3]};
    }
  }
}

}  // namespace mote

#endif
