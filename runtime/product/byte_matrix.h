// The operands of ByteMatrix: the exact int32 product of two row-major 8-bit matrices, less their zero points.
//
// Both are rearranged a piece at a time, with neighbours along the depth side by side for a dot instruction. That costs
// little beside the products, so the right one needs no packed layout and may be computed at run time.
#pragma once

#include "runtime/product/table.h"

namespace mote {

// Results are written in whole tiles of kTileRows by kByteStrip. Scratch holds an int16_t for each element of the rows,
// or of kPanelsAtOnce strips, with the depth rounded up to kByteDepth.
inline constexpr size_t kByteStrip = 16;
inline constexpr size_t kByteDepth = 8;
inline constexpr size_t kFewByteRows = 2;

// A matrix is read as uint8: flipping the top bit of an int8 and of its zero point keeps their difference.
struct ByteCoding {
  int16_t zero_point(size_t index) const {
    return static_cast<int16_t>((zero_points == nullptr ? 0 : zero_points[(first + index) * stride]) ^ flip);
  }

  const uint8_t* zero_points;
  size_t stride;
  uint8_t flip;
  size_t first = 0;
};

struct ByteRows : Product {
  ByteCoding coding;
};

struct ByteWeights : Weights {
  ByteCoding coding;
};

}  // namespace mote
