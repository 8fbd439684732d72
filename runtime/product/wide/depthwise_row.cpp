// A row of a depthwise convolution, for the wide flavours.
#include "runtime/product/table.h"

#ifdef MOTE_WIDE

namespace mote {
namespace {

// kVectors vectors of channels from c, for kDepthwisePixels pixels. With kWidth 0, the kernel may be of any width.
template <class V, size_t kVectors, size_t kWidth, size_t kStride>
MOTE_INLINE void convolve_channels(const DepthwiseRow& row, const float* const* pixels, size_t c, size_t count,
                                   float* out) {
  const size_t channels = row.channels;
  const size_t width = kWidth != 0 ? kWidth : row.kernel_width;
  const size_t stride = kWidth != 0 ? kStride : row.stride, dilation = kWidth != 0 ? 1 : row.dilation;
  V sums[kDepthwisePixels][kVectors];
#pragma GCC unroll 8
  for (size_t i = 0; i < kDepthwisePixels * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] = load<V>(row.bias + c + i % kVectors * kLanesOf<V>);
  }
  const float* weights = row.weights + c;
  for (const float* const* end = pixels + row.kernel_rows * row.pitch; pixels != end; pixels += row.pitch) {
#pragma GCC unroll 5
    for (size_t k = 0; k < width; ++k, weights += channels) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kDepthwisePixels * kVectors; ++i) {
        const size_t x = i % kDepthwisePixels, lane = i / kDepthwisePixels * kLanesOf<V>;
        V& sum = sums[x][i / kDepthwisePixels];
        sum = multiply_add(load<V>(pixels[x * stride + k * dilation] + c + lane), load<V>(weights + lane), sum);
      }
    }
  }
  const float low = row.low, high = row.high;
#pragma GCC unroll 4
  for (size_t x = 0; x < kDepthwisePixels && x < count; ++x, out += channels) {
#pragma GCC unroll 2
    for (size_t i = 0; i < kVectors; ++i) store(out + c + i * kLanesOf<V>, clamp(sums[x][i], low, high));
  }
}

template <class V, size_t kWidth, size_t kStride>
void convolve_row(const DepthwiseRow& given, size_t first, size_t count, float* out) {
  const DepthwiseRow row = given;
  for (size_t x = 0; x < count; x += kDepthwisePixels, out += kDepthwisePixels * row.channels) {
    const float* const* pixels = row.pixels + (first + x) * row.stride;
    size_t c = 0;
    for (; c + 2 * kLanesOf<V> <= row.channels; c += 2 * kLanesOf<V>) {
      convolve_channels<V, 2, kWidth, kStride>(row, pixels, c, count - x, out);
    }
    // The last vector overlaps the one before it rather than run past the channels.
    for (; c < row.channels; c += kLanesOf<V>) {
      convolve_channels<V, 1, kWidth, kStride>(row, pixels, min(c, row.channels - kLanesOf<V>), count - x, out);
    }
  }
}

// With the widest vectors that the channels fill.
template <size_t kCount>
void convolve(const DepthwiseRow& row, size_t first, size_t count, float* out) {
  if (row.channels < kCount) {
    if constexpr (kCount > 2 * kLanes) return convolve<kCount / 2>(row, first, count, out);
    return kVectorFloatDepthwise.convolve(row, first, count, out);
  }
  using V = VectorOf<float, kCount>;
  const size_t width = row.dilation == 1 && row.stride == 1 ? row.kernel_width : 0;
  (width == 3   ? convolve_row<V, 3, 1>
   : width == 5 ? convolve_row<V, 5, 1>
                : convolve_row<V, 0, 0>)(row, first, count, out);
}

}  // namespace

constinit const FloatDepthwise kWideFloatDepthwise = {convolve<kWideLanes>};

}  // namespace mote

#endif
