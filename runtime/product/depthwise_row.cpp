#include "runtime/product/table.h"

namespace mote {
namespace {

using Sums = F32x4[kDepthwisePixels];

constexpr size_t kUnrolledTaps = 7;

// Neighbouring windows overlap, so each input is loaded once and slides through registers. V8 does all of a basic
// block's loads before its arithmetic: testing the width after every tap is also what keeps it from spilling.
template <size_t kStride>
struct Sliding {
  static MOTE_INLINE void add(Sums& sums, const float* const* pixels, size_t c, const float*& weights, size_t width,
                              size_t channels, size_t, size_t) {
    F32x4 inputs[kUnrolledTaps + (kDepthwisePixels - 1) * kStride];
#pragma GCC unroll 8
    for (size_t k = 0; k < kUnrolledTaps; ++k) {
      const F32x4 weight = load(weights);
      weights += channels;
#pragma GCC unroll 4
      for (size_t x = 0; x < kDepthwisePixels; ++x) {
        const size_t at = x * kStride + k;
        if (k < kStride || x == kDepthwisePixels - 1) inputs[at] = load(pixels[at] + c);
        sums[x] = multiply_add(inputs[at], weight, sums[x]);
      }
      if (k + 1 == width) return;
    }
  }
};

struct Scattered {
  static MOTE_INLINE void add(Sums& sums, const float* const* pixels, size_t c, const float*& weights, size_t width,
                              size_t channels, size_t stride, size_t dilation) {
    for (size_t k = 0; k < width; ++k, pixels += dilation, weights += channels) {
      const F32x4 weight = load(weights);
#pragma GCC unroll 4
      for (size_t x = 0; x < kDepthwisePixels; ++x) {
        sums[x] = multiply_add(load(pixels[x * stride] + c), weight, sums[x]);
      }
    }
  }
};

template <class Taps>
MOTE_NOINLINE void convolve_pixels(const DepthwiseRow& row, const float* const* pixels, size_t count, float* out) {
  const size_t channels = row.channels;
  const size_t width = row.kernel_width;
  const size_t pitch = row.pitch;
  const float* const* end = pixels + row.kernel_rows * pitch;
  // The last vector overlaps the one before it rather than run past the channels.
  for (size_t c = 0;; c = min(c + kLanes, channels - kLanes)) {
    const F32x4 bias = load(row.bias + c);
    Sums sums = {bias, bias, bias, bias};
    const float* weights = row.weights + c;
    const float* const* line = pixels;
    do {
      Taps::add(sums, line, c, weights, width, channels, row.stride, row.dilation);
      line += pitch;
    } while (line != end);
    const F32x4 low = splat(row.low);
    const F32x4 high = splat(row.high);
    float* to = out + c;
#pragma GCC unroll 4
    for (size_t x = 0; x < kDepthwisePixels; ++x, to += channels) {
      store(to, at_most(at_least(sums[x], low), high));
      if (x + 1 == count) break;
    }
    if (c + kLanes == channels) return;
  }
}

// With fewer channels than lanes, each lane takes a pixel.
void convolve_few_channels(const DepthwiseRow& row, const float* const* pixels, size_t count, float* out) {
  for (size_t c = 0; c < row.channels; ++c) {
    F32x4 sum = splat(row.bias[c]);
    const float* weight = row.weights + c;
    for (size_t r = 0; r < row.kernel_rows; ++r) {
      for (size_t k = 0; k < row.kernel_width; ++k, weight += row.channels) {
        const float* const* tap = pixels + r * row.pitch + k * row.dilation;
        const F32x4 inputs = {tap[0][c], tap[row.stride][c], tap[2 * row.stride][c], tap[3 * row.stride][c]};
        sum = multiply_add(inputs, splat(*weight), sum);
      }
    }
    sum = clamp(sum, row.low, row.high);
    for (size_t x = 0; x < count; ++x) out[x * row.channels + c] = sum[x];
  }
}

void convolve_row(const DepthwiseRow& row, size_t first, size_t count, float* out) {
  const bool slides = row.dilation == 1 && row.kernel_width <= kUnrolledTaps;
  const auto convolve = row.channels < kLanes       ? convolve_few_channels
                        : slides && row.stride == 1 ? convolve_pixels<Sliding<1>>
                        : slides && row.stride == 2 ? convolve_pixels<Sliding<2>>
                                                    : convolve_pixels<Scattered>;
  for (size_t x = 0; x < count; x += kDepthwisePixels) {
    convolve(row, row.pixels + (first + x) * row.stride, min(kDepthwisePixels, count - x), out + x * row.channels);
  }
}

}  // namespace

constinit const FloatDepthwise kVectorFloatDepthwise = {convolve_row};

}  // namespace mote
