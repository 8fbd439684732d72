#include "runtime/product/int8/requantize.h"

#include "runtime/product/table.h"

namespace mote::int8 {

// Long division, since small cores would need a library routine to divide 64 bits.
Ratio divided(Ratio ratio, uint32_t divisor) {
  uint32_t quotient = static_cast<uint32_t>(ratio.multiplier) / divisor;
  uint32_t remainder = static_cast<uint32_t>(ratio.multiplier) % divisor;
  for (; quotient < (1U << 30) && ratio.shift < kMaxShift; ++ratio.shift) {
    remainder *= 2;
    quotient *= 2;
    if (remainder >= divisor) {
      remainder -= divisor;
      ++quotient;
    }
  }
  return {static_cast<int32_t>(quotient), ratio.shift};
}

void requantize_block(const Scaling& scaling, const Block& block) {
  if (scaling.range.small_multipliers != 0) return loops().requantize_small(scaling, block);
  for (size_t channel = 0; channel < block.channels; ++channel) {
    const size_t index = block.first_channel + channel;
    const int32_t bias = scaling.biases != nullptr ? scaling.biases[index] : 0;
    const Ratio ratio = {scaling.multipliers[index * scaling.per_channel], scaling.shifts[index * scaling.per_channel]};
    for (size_t pixel = 0; pixel < block.pixels; ++pixel) {
      const int32_t sum = wrapping_add(block.sums[pixel * block.sums_pitch + channel], bias);
      block.out[pixel * block.out_pitch + channel] = requantize(sum, ratio, scaling.range);
    }
  }
}

void requantize_run(const int32_t* sums, int8_t* out, size_t count, Ratio ratio, Range range) {
  range.small_multipliers = ratio.shift >= kMinSmallShift;
  const Scaling scaling = {nullptr, &ratio.multiplier, &ratio.shift, 0, range};
  // As pixels of four channels, since the microkernels set up once for each channel.
  const size_t whole = count & ~size_t{3};
  if (whole != 0) requantize_block(scaling, {sums, 4, out, 4, whole / 4, 0, 4});
  if (whole != count) requantize_block(scaling, {sums + whole, 4, out + whole, 4, 1, 0, count - whole});
}

}  // namespace mote::int8
