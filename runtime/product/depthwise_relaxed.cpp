// With fused multiply-adds, it is loads and addresses that take a depthwise convolution's time. Away from the borders,
// twice as many pixels share them, and no address comes from the table.
#include "runtime/product/table.h"

#ifdef __wasm_relaxed_simd__

namespace mote {
namespace {

constexpr size_t kPixels = 2 * kDepthwisePixels;

template <size_t kWidth, size_t kStride>
MOTE_NOINLINE void convolve_pixels(const DepthwiseRow& row, const float* const* pixels, float* out) {
  const size_t channels = row.channels;
  const size_t pitch = row.pitch;
  const float* const* end = pixels + row.kernel_rows * pitch;
  for (size_t c = 0;; c = min(c + kLanes, channels - kLanes)) {
    F32x4 sums[kPixels];
#pragma GCC unroll 8
    for (F32x4& sum : sums) sum = load(row.bias + c);
    const float* weights = row.weights + c;
    const float* const* line = pixels;
    do {
      F32x4 taps[kWidth];
#pragma GCC unroll 8
      for (size_t k = 0; k < kWidth; ++k, weights = opaque(weights + channels)) taps[k] = load(weights);
      const uintptr_t step = reinterpret_cast<uintptr_t>(line[1]) - reinterpret_cast<uintptr_t>(line[0]);
      const auto* from = reinterpret_cast<const uint8_t*>(line[0] + c);
#pragma GCC unroll 32
      for (size_t at = 0; at < (kPixels - 1) * kStride + kWidth; ++at, from = opaque(from + step)) {
        const F32x4 input = load(reinterpret_cast<const float*>(from));
#pragma GCC unroll 8
        for (size_t x = 0; x < kPixels; ++x) {
          if (at - x * kStride < kWidth) sums[x] = in_order(multiply_add(input, taps[at - x * kStride], sums[x]));
        }
      }
      line += pitch;
    } while (line != end);
    const F32x4 low = splat(row.low);
    const F32x4 high = splat(row.high);
    float* to = out + c;
#pragma GCC unroll 8
    for (size_t x = 0; x < kPixels; ++x, to = opaque(to + channels)) store(to, at_most(at_least(sums[x], low), high));
    if (c + kLanes == channels) return;
  }
}

// The cache lines of one pass serve the next three. Where a pixel's size is a multiple of a large power of two, they
// fall in few of the cache's sets, and must not push each other out.
bool fits_cache(const DepthwiseRow& row) {
  constexpr size_t kCacheBytes = 32 * 1024;
  const size_t lines = row.kernel_rows * ((kPixels - 1) * row.stride + 2 * row.kernel_width) + kPixels;
  return lines * (row.channels & -row.channels) * sizeof(float) <= kCacheBytes;
}

void convolve(const DepthwiseRow& row, size_t first, size_t count, float* out) {
  const size_t width = row.kernel_width;
  if (row.dilation != 1 || row.stride > 2 || (width != 3 && width != 5) || row.channels < kLanes || !fits_cache(row)) {
    return kVectorFloatDepthwise.convolve(row, first, count, out);
  }
  const auto convolve_eight = width == 3 ? (row.stride == 1 ? convolve_pixels<3, 1> : convolve_pixels<3, 2>)
                                         : (row.stride == 1 ? convolve_pixels<5, 1> : convolve_pixels<5, 2>);
  for (size_t x = first, end = first + count, done = 0; x < end; x += done, out += done * row.channels) {
    const size_t entry = x * row.stride;
    const bool is_even =
        x + kPixels <= end && entry >= row.even_begin && entry + (kPixels - 1) * row.stride + width <= row.even_end;
    done = is_even ? kPixels : min(kDepthwisePixels, end - x);
    is_even ? convolve_eight(row, row.pixels + entry, out) : kVectorFloatDepthwise.convolve(row, x, done, out);
  }
}

}  // namespace

constinit const FloatDepthwise kRelaxedFloatDepthwise = {convolve};

}  // namespace mote

#endif
