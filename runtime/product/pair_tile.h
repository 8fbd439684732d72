// The register tile of the products on 16-bit integers: kTileRows rows by two vectors, a pair along the depth at a
// time.
#pragma once

#include "runtime/product/product.h"
#include "runtime/simd/bytes.h"

namespace mote {

using PairTile = U32x4[kTileRows][2];

MOTE_INLINE I16x8 repeated_pair(const uint32_t* pair) {
  const auto bits = load<uint32_t>(pair);
  return bit_cast<I16x8>(U32x4{bits, bits, bits, bits});
}

MOTE_INLINE U32x4 add_dot_pairs(U32x4 sum, I16x8 a, I16x8 b) { return sum + dot_pairs(a, b); }

// `rows` has a vector of each row in turn, and `b` two vectors for each of at least one pair.
//
// V8 does all of a basic block's loads before its arithmetic, so plain unrolling would spill. Testing for the end after
// every pair keeps the blocks short.
template <auto kAdd = add_dot_pairs>
MOTE_INLINE void add_pairs(PairTile& totals, const I16x8* rows, const I16x8* b, size_t pairs) {
  constexpr size_t kPairs = 4;
  const auto* a = reinterpret_cast<const uint32_t*>(rows);
  const uint32_t* const a_end = a + pairs / kPairs * kTileRows * kPairs + pairs % kPairs;
  const auto add_pair = [&](size_t pair) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (size_t row = 0; row < kTileRows; ++row) {
      const I16x8 left = repeated_pair(a + row * kPairs);
      totals[row][0] = kAdd(totals[row][0], left, b[2 * pair]);
      totals[row][1] = kAdd(totals[row][1], left, b[2 * pair + 1]);
    }
    // V8 spends an instruction on each different offset of a broadcast load, so every pair uses the same four.
    a = opaque(a + (pair + 1 < kPairs ? 1 : 1 + (kTileRows - 1) * kPairs));
    return a != a_end;
  };
  while (add_pair(0) && add_pair(1) && add_pair(2) && add_pair(3)) b = opaque(b + 2 * kPairs);
}

}  // namespace mote
