// The one definition of how an int32 sum becomes an int8. Every target's microkernels give exactly these bits.
#pragma once

#include "runtime/simd/scalar.h"

namespace mote::int8 {

inline constexpr int kMinShift = 1;
// From here up, rounding looks only at the high word of the product, which is what vector units compute.
inline constexpr int kMinSmallShift = 33;
// Leaves room to add the zero point before shifting.
inline constexpr int kMaxShift = 54;

// Stands for multiplier / 2^shift. The multiplier is Q31: at least 2^30, unless the shift is kMaxShift.
struct Ratio {
  int32_t multiplier;
  uint8_t shift;
};

// The layout of fb::Int8Range.
struct Range {
  int8_t zero_point;
  int8_t low;
  int8_t high;
  uint8_t small_multipliers;
};

// One rounding, with halves going up. The mask makes a corrupt shift harmless.
inline int8_t requantize(int32_t sum, Ratio ratio, Range range) {
  const int64_t halves = (int64_t{sum} * ratio.multiplier) >> ((ratio.shift - 1) & 63);
  const int64_t rounded = ((halves + 1) >> 1) + range.zero_point;
  return static_cast<int8_t>(min<int64_t>(max<int64_t>(rounded, range.low), range.high));
}

// ratio / divisor, for a divisor from 1 to 2^31.
Ratio divided(Ratio ratio, uint32_t divisor);

// What a layer does with its sums.
struct Scaling {
  // One for each channel, added first; may be null unless `per_channel`.
  const int32_t* biases;
  const int32_t* multipliers;
  const uint8_t* shifts;
  // 1 when each channel has a multiplier and a shift of its own, 0 when all share the first.
  uint32_t per_channel;
  Range range;
};

// Some channels of some pixels. The pitches are the elements from one pixel to the next.
struct Block {
  const int32_t* sums;
  size_t sums_pitch;
  int8_t* out;
  size_t out_pitch;
  size_t pixels;
  // The layer's channel that `sums` and `out` start at.
  size_t first_channel;
  size_t channels;
};

// `sums` must be readable up to the next multiple of four channels.
void requantize_block(const Scaling& scaling, const Block& block);

// The same for `count` sums in a row, with one ratio.
void requantize_run(const int32_t* sums, int8_t* out, size_t count, Ratio ratio, Range range);

}  // namespace mote::int8
