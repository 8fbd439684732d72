// The register tile of the integer products, for the wide flavours: kTileRows rows by a few strips of columns.
#pragma once

#include "runtime/product/table.h"

#ifdef MOTE_WIDE

namespace mote {

// A row has a vector of 16 bytes for each unit of its depth, which begins with that unit's words.
inline constexpr size_t kUnitDepth = 8;
inline constexpr size_t kDotStrip = 16;

// `rows` has a vector of each row in turn, and `words` has kVectors vectors for each Dot::kGroup of the depth.
template <class Dot, size_t kVectors>
MOTE_INLINE void add_units(Words (&totals)[kTileRows][kVectors], const I16x8* rows, const uint32_t* words,
                           size_t units) {
  for (const I16x8* end = rows + units * kTileRows; rows != end; rows += kTileRows) {
#pragma GCC unroll 4
    for (size_t word = 0; word < kUnitDepth / Dot::kGroup; ++word, words += kVectors * kWideLanes) {
      Words weights[kVectors];
#pragma GCC unroll 4
      for (size_t i = 0; i < kVectors; ++i) weights[i] = load<Words>(words + i * kWideLanes);
#pragma GCC unroll 4
      for (size_t row = 0; row < kTileRows; ++row) {
        const Words x = repeated_word(reinterpret_cast<const uint32_t*>(rows + row) + word);
#pragma GCC unroll 4
        for (size_t i = 0; i < kVectors; ++i) totals[row][i] = settled(Dot::add(totals[row][i], x, weights[i]));
      }
    }
  }
}

// Calls `visit.operator()<vectors>()` with the vectors that fill the fewest strips that hold `width` columns.
template <size_t kMostStrips>
MOTE_INLINE void with_vectors_for(size_t width, auto visit) {
  if constexpr (kMostStrips > 1) {
    if (width <= (kMostStrips - 1) * kDotStrip) return with_vectors_for<kMostStrips - 1>(width, visit);
  }
  visit.template operator()<kMostStrips * kDotStrip / kWideLanes>();
}

}  // namespace mote

#endif
