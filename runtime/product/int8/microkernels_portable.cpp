// Plain C++, which the other targets are tested against.
#include "runtime/product/table.h"

namespace mote::int8::portable {

void copy_bytes(int8_t* to, const int8_t* from, size_t count) { __builtin_memcpy(to, from, count); }

void gather_runs(int8_t* to, const int8_t* const* sources, size_t runs, size_t offset, size_t count) {
  for (size_t run = 0; run < runs; ++run) copy_bytes(to + run * count, sources[run] + offset, count);
}

// Interleaves the patches, so that one pointer walks all four.
void pack_patches(const int8_t* const patches[kPixels], size_t depth, void* packed) {
  auto* to = static_cast<int16_t*>(packed);
  for (size_t pixel = 0; pixel < kPixels; ++pixel) {
    const int8_t* from = patches[pixel];
    for (size_t i = 0; i < depth; ++i) to[i * kPixels + pixel] = int16_t{from[i]};
  }
}

void multiply_patches(const void* packed, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  for (size_t row = 0; row < rows; ++row, weights += weight_pitch(depth)) {
    const auto* x = static_cast<const int16_t*>(packed);
    int32_t totals[kPixels] = {};
#pragma GCC unroll 4
    for (size_t i = 0; i < depth; ++i, x += kPixels) {
      const int8_t weight = weights[i];
#pragma GCC unroll 4
      for (size_t pixel = 0; pixel < kPixels; ++pixel) totals[pixel] += weight * x[pixel];
    }
#pragma GCC unroll 4
    for (size_t pixel = 0; pixel < kPixels; ++pixel) sums[pixel * kChannels + row] = totals[pixel];
  }
}

void multiply_vector(const int8_t* x, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  for (size_t row = 0; row < rows; ++row, weights += weight_pitch(depth)) {
    int32_t total = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < depth; ++i) total += x[i] * weights[i];
    sums[row] = total;
  }
}

void multiply_depthwise(const DepthwiseRun& run, int32_t* sums) {
  for (size_t pixel = 0; pixel < run.pixels; ++pixel) {
    const int16_t* weights = run.weights;
    size_t offset = run.offset + pixel * run.step;
    for (size_t group = 0; group < run.groups; ++group, offset += kDepthwiseGroup) {
      int32_t totals[kDepthwiseGroup] = {};
      for (size_t tap = 0; tap < run.tap_count; ++tap, weights += kDepthwiseGroup) {
        const int8_t* x = run.taps[tap] + offset;
#pragma GCC unroll 8
        for (size_t i = 0; i < kDepthwiseGroup; ++i) totals[i] = wrapping_add(totals[i], x[i] * weights[i]);
      }
#pragma GCC unroll 8
      for (const int32_t total : totals) *sums++ = total;
    }
  }
}

void weighted_sums(const int8_t* a, const int8_t* b, size_t count, int32_t a_weight, int32_t b_weight, int32_t bias,
                   int32_t* __restrict sums) {
  for (size_t i = 0; i < count; ++i) sums[i] = a[i] * a_weight + b[i] * b_weight + bias;
}

void accumulate(const int8_t* x, size_t count, int32_t* __restrict sums) {
  for (size_t i = 0; i < count; ++i) sums[i] += x[i];
}

void requantize_small(const Scaling& scaling, const Block& block) {
  for (size_t channel = 0; channel < block.channels; ++channel) {
    const size_t index = block.first_channel + channel;
    const int32_t bias = scaling.biases != nullptr ? scaling.biases[index] : 0;
    const int32_t multiplier = scaling.multipliers[index * scaling.per_channel];
    const int shift = (scaling.shifts[index * scaling.per_channel] - 32) & 31;
    const int32_t offset = rounding_offset(scaling.range, shift);
    for (size_t pixel = 0; pixel < block.pixels; ++pixel) {
      const int32_t sum = wrapping_add(block.sums[pixel * block.sums_pitch + channel], bias);
      const auto high = static_cast<int32_t>((int64_t{sum} * multiplier) >> 32);
      const int32_t value = wrapping_add(high, offset) >> shift;
      block.out[pixel * block.out_pitch + channel] = static_cast<int8_t>(min<int32_t>(max<int32_t>(value, -128), 127));
    }
  }
  clamp_block(block, scaling.range);
}

}  // namespace mote::int8::portable
