// Plain C++, for cores that multiply one pair of numbers at a time.
#include "runtime/product/table.h"
#include "runtime/simd/core.h"

namespace mote::int8::portable {
namespace {

// The rows of weights that are multiplied at once, whose sums must stay in registers.
constexpr size_t kRowsAtOnce = kRegisters >= 32 ? 2 : 1;

// One multiplication serves two pixels, in the halves of a word. The sum of two products, plus this, fits a half.
constexpr uint32_t kHalfOffset = 2 * 127 * 128;

template <size_t kRows>
MOTE_INLINE void multiply_rows(const uint32_t* x, const int8_t* weights, size_t pitch, int32_t* sums) {
  // Sums of whole words and of their upper halves, from which those of the lower halves follow.
  uint32_t whole[kRows][2] = {};
  uint32_t upper[kRows][2] = {};
  for (const uint32_t* end = x + 2 * pitch; x != end; x += 8, weights += 4) {
#pragma GCC unroll 2
    for (size_t k = 0; k < 4; k += 2) {
#pragma GCC unroll 4
      for (size_t row = 0; row < kRows; ++row) {
        const auto first = static_cast<uint32_t>(int32_t{weights[row * pitch + k]});
        const auto second = static_cast<uint32_t>(int32_t{weights[row * pitch + k + 1]});
#pragma GCC unroll 2
        for (size_t pair = 0; pair < 2; ++pair) {
          const uint32_t halves = x[2 * k + pair] * first + x[2 * k + 2 + pair] * second + kHalfOffset * 0x10001;
          whole[row][pair] += halves;
          upper[row][pair] += halves >> 16;
          settle(whole[row][pair]);
          settle(upper[row][pair]);
        }
      }
    }
  }
  const auto offsets = static_cast<uint32_t>(pitch / 2 * kHalfOffset);
#pragma GCC unroll 8
  for (size_t i = 0; i < 2 * kRows; ++i) {
    const size_t row = i / 2, pair = i % 2;
    sums[2 * pair * kChannels + row] = static_cast<int32_t>(whole[row][pair] - (upper[row][pair] << 16) - offsets);
    sums[(2 * pair + 1) * kChannels + row] = static_cast<int32_t>(upper[row][pair] - offsets);
  }
}

template <size_t kRows>
MOTE_INLINE void dot_rows(const int8_t* x, const int8_t* weights, size_t depth, int32_t* sums) {
  const size_t pitch = weight_pitch(depth);
  int32_t totals[kRows] = {};
  const auto add = [&](size_t i) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (size_t row = 0; row < kRows; ++row) {
      totals[row] += x[i] * weights[row * pitch + i];
      settle(totals[row]);
    }
  };
  for (const int8_t* end = x + (depth & ~size_t{3}); x != end; x += 4, weights += 4) {
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) add(i);
  }
  for (size_t i = 0; i < depth % 4; ++i) add(i);
#pragma GCC unroll 4
  for (size_t row = 0; row < kRows; ++row) sums[row] = totals[row];
}

// What one channel does with its sums, biases aside.
struct Requantizer {
  MOTE_INLINE Requantizer(const Scaling& scaling, size_t channel)
      : multiplier(scaling.multipliers[channel * scaling.per_channel]),
        shift((scaling.shifts[channel * scaling.per_channel] - 32) & 31),
        offset(rounding_offset(scaling.range, shift)),
        low(scaling.range.low),
        high(scaling.range.high) {}

  MOTE_INLINE int8_t operator()(int32_t sum) const {
    return static_cast<int8_t>(min(max(wrapping_add(high_product(sum, multiplier), offset) >> shift, low), high));
  }

  int32_t multiplier;
  int shift;
  int32_t offset;
  int32_t low;
  int32_t high;
};

}  // namespace

void copy_bytes(int8_t* to, const int8_t* from, size_t count) { __builtin_memcpy(to, from, count); }

void gather_runs(int8_t* to, const int8_t* const* sources, size_t runs, size_t offset, size_t count) {
  for (size_t run = 0; run < runs; ++run) copy_bytes(to + run * count, sources[run] + offset, count);
}

// Words [weight_pitch(depth)][pair of pixels].
void pack_patches(const int8_t* const patches[kPixels], size_t depth, void* packed) {
  for (size_t pair = 0; pair < 2; ++pair) {
    const int8_t *lower = patches[2 * pair], *upper = patches[2 * pair + 1];
    int32_t* to = static_cast<int32_t*>(packed) + pair;
    for (size_t i = 0; i < depth; ++i) to[2 * i] = lower[i] + upper[i] * 0x10000;
    for (size_t i = depth; i % 4 != 0; ++i) to[2 * i] = 0;
  }
}

void multiply_patches(const void* packed, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  const auto* x = static_cast<const uint32_t*>(packed);
  const size_t pitch = weight_pitch(depth);
  for (; kRowsAtOnce > 1 && rows >= kRowsAtOnce; rows -= kRowsAtOnce) {
    multiply_rows<kRowsAtOnce>(x, weights, pitch, sums);
    weights += kRowsAtOnce * pitch;
    sums += kRowsAtOnce;
  }
  for (; rows != 0; --rows, weights += pitch) multiply_rows<1>(x, weights, pitch, sums++);
}

void multiply_vector(const int8_t* x, const int8_t* weights, size_t depth, size_t rows, int32_t* sums) {
  const size_t pitch = weight_pitch(depth);
  for (; kRowsAtOnce > 1 && rows >= kRowsAtOnce; rows -= kRowsAtOnce) {
    dot_rows<kRowsAtOnce>(x, weights, depth, sums);
    weights += kRowsAtOnce * pitch;
    sums += kRowsAtOnce;
  }
  for (; rows != 0; --rows, weights += pitch) dot_rows<1>(x, weights, depth, sums++);
}

// A channel at a time. Each column of three inputs is read once, and added to the sums of the windows that it is in.
bool depthwise_3x3(const int8_t* const rows[3], size_t stride, const int16_t* weights, const Scaling& scaling,
                   const Block& block) {
  if (stride > 2) return false;
  const size_t channels = block.channels;
  for (size_t channel = 0; channel < channels; ++channel) {
    const int16_t* own = weights + channel / kDepthwiseGroup * 9 * kDepthwiseGroup + channel % kDepthwiseGroup;
    int32_t taps[9];
#pragma GCC unroll 9
    for (size_t tap = 0; tap < 9; ++tap) taps[tap] = own[tap * kDepthwiseGroup];
    const Requantizer requantize(scaling, channel);
    const int32_t bias = scaling.biases[channel];
    const int8_t *top = rows[0] + channel, *middle = rows[1] + channel, *bottom = rows[2] + channel;
    int32_t x[3];
    const auto read = [&]() __attribute__((always_inline)) {
      x[0] = *top, x[1] = *middle, x[2] = *bottom;
      top += channels, middle += channels, bottom += channels;
    };
    const auto add = [&](int32_t sum, size_t column) __attribute__((always_inline)) {
      sum = wrapping_add(sum, x[0] * taps[column] + x[1] * taps[3 + column] + x[2] * taps[6 + column]);
      settle(sum);
      return sum;
    };
    read();
    int32_t started = add(bias, 0);
    int8_t* out = block.out + channel;
    size_t left = block.pixels;
    if (stride == 2) {
      for (; left != 0; --left, out += channels) {
        read();
        const int32_t ending = add(started, 1);
        read();
        started = add(bias, 0);
        *out = requantize(add(ending, 2));
      }
      continue;
    }
    read();
    for (; left != 0; --left, out += channels) {
      const int32_t ending = add(started, 1);
      started = add(bias, 0);
      read();
      *out = requantize(add(ending, 2));
    }
  }
  return true;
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
        for (size_t i = 0; i < kDepthwiseGroup; ++i) {
          totals[i] = wrapping_add(totals[i], x[i] * weights[i]);
          if constexpr (!kHasVectorUnit) settle(totals[i]);
        }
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

void requantize_small(const Scaling& given, const Block& whole) {
  // Copies, since a store of a byte may alias anything.
  const Scaling scaling = given;
  const Block block = whole;
  for (size_t channel = 0; channel < block.channels; ++channel) {
    const Requantizer requantize(scaling, block.first_channel + channel);
    const int32_t bias = scaling.biases != nullptr ? scaling.biases[block.first_channel + channel] : 0;
    const int32_t* sum = block.sums + channel;
    int8_t* out = block.out + channel;
    for (size_t left = block.pixels; left != 0; --left, sum += block.sums_pitch, out += block.out_pitch) {
      *out = requantize(wrapping_add(*sum, bias));
    }
  }
}

}  // namespace mote::int8::portable
