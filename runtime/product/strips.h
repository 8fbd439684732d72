// The operands of the products that multiply floats by 4-bit and 8-bit weights with integer dot instructions.
//
// The depth is cut into runs. A row's run is rounded to integers with a scale of its own, and meets the weights in an
// exact integer sum. A result is its bias plus, for each run in turn, (sum * the weights' scale) * the row's scale.
#pragma once

#include "runtime/product/table.h"
#include "runtime/simd/half.h"

namespace mote {

inline constexpr size_t kStripWidth = 16;
// A part is four columns, one to a lane.
inline constexpr size_t kStripParts = kStripWidth / kLanes;
// Every panel's width divides this, and so does a strip's.
inline constexpr size_t kStripBlock = 48;
// Runs are a whole number of vectors of int16_t.
inline constexpr size_t kRunUnit = 8;

// Each block of rows that share a scale is cut into `in_block` runs, which are all padded to `length`.
struct Runs {
  Runs(size_t depth, size_t block, size_t longest)
      : block(block),
        in_block(ceil_div(block, longest)),
        length(round_up(ceil_div(block, in_block), kRunUnit)),
        count(depth / block * in_block + ceil_div(depth % block, length)) {}

  // Where a row lies among the padded runs.
  size_t place_of(size_t k) const { return k / block * in_block * length + k % block; }
  // For kTileRows rows: in each run, a vector of their scales, one of their sums, and their integers.
  size_t packed_vectors() const { return count * (2 + length / kRunUnit * kTileRows); }
  // In each run, up to two vectors for each part, and two for each pair of rows.
  size_t panel_vectors() const { return count * (2 * kStripParts + length); }

  size_t block;
  size_t in_block;
  size_t length;
  size_t count;
};

// With 8-bit rows and 4-bit weights, the sum of a run this long fits 16 bits. With any, that of the longer fits 32.
constexpr size_t longest_run(int row_bits) { return row_bits == 8 ? 32 : 128; }

struct StripRows : Product {
  Runs runs;
};

// Unsigned codes, in strips of kStripWidth columns. For each pair of padded rows, a strip has one vector of eight
// uint16_t if codes have 4 bits, and two if they have 8. Element 2 * i + j is of row j, and holds column i of each of
// that vector's parts, the first in the lowest bits; its top bit is flipped.
//
// Scales and uint8 zero points are [strips, blocks, kStripWidth]. With no zero points, each is the middle code.
struct StripWeights : Weights {
  // The index of a column's scale.
  size_t scale_index(size_t block, size_t column) const {
    return (column / kStripWidth * blocks + block) * kStripWidth + column % kStripWidth;
  }
  template <size_t kParts>
  MOTE_INLINE void read_scales(size_t index, F32x4* to) const {
    if (!bfloat16_scales)
      return static_cast<void>(
          __builtin_memcpy(to, opaque(static_cast<const float*>(scales) + index), kParts * sizeof *to));
    const uint16_t* halves = opaque(static_cast<const uint16_t*>(scales) + index);
#pragma GCC unroll 4
    for (size_t part = 0; part < kParts; ++part) to[part] = widen_bf16(load<U16x4>(halves + part * kLanes));
  }
  // The first element of the part that holds a column. Each pair of rows is `bits * 2` elements further.
  const uint16_t* part_at(size_t column) const {
    return as<uint16_t>() + column / kStripWidth * runs.count * runs.length * bits +
           column % kStripWidth / (64 / bits) * 8;
  }
  size_t shift_of(size_t column) const { return column / kLanes * bits % 16; }

  // One weight, rounded as DequantizeLinear does.
  float at(size_t k, size_t column) const;

  Runs runs;
  size_t bits;
};

// A NaN or an infinity cannot be rounded, and leaves its row's results NaN. Given what `multiply` was given, this works
// those out again in float.
void mend_infinities(const StripRows& product, const StripWeights& weights, size_t begin, size_t end, float* out);

}  // namespace mote
