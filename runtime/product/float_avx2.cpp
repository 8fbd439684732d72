// Float microkernels on eight lanes, for the kernels that are built for AVX2 and FMA.
#include "runtime/product/table.h"

#ifdef MOTE_AVX2

namespace mote {
namespace {

static_assert(kPanelWidth == 8);
// The first so many lanes.
MOTE_INLINE __m256i lanes_below(size_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// These instructions give their second operand for a NaN or a tie, as at_least and at_most give their first.
MOTE_INLINE __m256 clamped(__m256 sum, float low, float high) {
  return _mm256_min_ps(_mm256_set1_ps(high), _mm256_max_ps(_mm256_set1_ps(low), sum));
}

// Twelve sums cover the latency of two multiply-adds a cycle, and their rows take the integer registers that there are.
template <size_t kRows>
MOTE_NOINLINE void multiply_rows(const Product& product, size_t first, const float* weights, __m256 bias, float* out,
                                 size_t width) {
  __m256 sums[kRows];
#pragma GCC unroll 12
  for (__m256& sum : sums) sum = bias;
  const float* rows[kRows];
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows; ++row) rows[row] = product.row<float>(first + row);
  for (size_t segment = 0; segment < product.segment_count; ++segment) {
    size_t k = product.segments[segment];
    for (const size_t end = k + product.segment_length; k != end; ++k, weights += kPanelWidth) {
      const __m256 panel_row = _mm256_loadu_ps(weights);
#pragma GCC unroll 12
      for (size_t row = 0; row < kRows; ++row)
        sums[row] = _mm256_fmadd_ps(_mm256_set1_ps(rows[row][k]), panel_row, sums[row]);
    }
  }
  const size_t height = product.row_count - first, stride = product.out_stride;
  const float low = product.low, high = product.high;
  if (width == kPanelWidth && height >= kRows) {
#pragma GCC unroll 12
    for (size_t row = 0; row < kRows; ++row, out += stride) _mm256_storeu_ps(out, clamped(sums[row], low, high));
    return;
  }
#pragma GCC unroll 12
  for (size_t row = 0; row < kRows && row < height; ++row, out += stride) {
    const __m256 results = clamped(sums[row], low, high);
    float lanes[kPanelWidth];
    _mm256_storeu_ps(width == kPanelWidth ? out : lanes, results);
    if (width < kPanelWidth) __builtin_memcpy(out, lanes, width * sizeof(float));
  }
}

void multiply_tile(const Product& product, const float* panel, const float* bias, float* out, size_t width) {
  const __m256 start = bias != nullptr ? _mm256_maskload_ps(bias, lanes_below(width)) : _mm256_setzero_ps();
  for (size_t row = 0; row < product.row_count;) {
    const size_t left = round_up(product.row_count - row, kTileRows);
    // Four rows alone would leave the multipliers waiting.
    const size_t taken = left == 16 ? 8 : min<size_t>(left, 12);
    (taken == 12  ? multiply_rows<12>
     : taken == 8 ? multiply_rows<8>
                  : multiply_rows<4>)(product, row, panel, start, out + row * product.out_stride, width);
    row += taken;
  }
}

// kVectors vectors of channels from c, for kDepthwisePixels pixels. With kWidth 0, the kernel may be of any width.
template <size_t kVectors, size_t kWidth, size_t kStride>
MOTE_INLINE void convolve_channels(const DepthwiseRow& row, const float* const* pixels, size_t c, size_t count,
                                   float* out) {
  const size_t channels = row.channels;
  const size_t width = kWidth != 0 ? kWidth : row.kernel_width;
  const size_t stride = kWidth != 0 ? kStride : row.stride, dilation = kWidth != 0 ? 1 : row.dilation;
  __m256 sums[kDepthwisePixels][kVectors];
#pragma GCC unroll 8
  for (size_t i = 0; i < kDepthwisePixels * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] = _mm256_loadu_ps(row.bias + c + i % kVectors * kPanelWidth);
  }
  const float* weights = row.weights + c;
  for (const float* const* end = pixels + row.kernel_rows * row.pitch; pixels != end; pixels += row.pitch) {
#pragma GCC unroll 5
    for (size_t k = 0; k < width; ++k, weights += channels) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kDepthwisePixels * kVectors; ++i) {
        const size_t x = i % kDepthwisePixels, lane = i / kDepthwisePixels * kPanelWidth;
        __m256& sum = sums[x][i / kDepthwisePixels];
        sum = _mm256_fmadd_ps(_mm256_loadu_ps(pixels[x * stride + k * dilation] + c + lane),
                              _mm256_loadu_ps(weights + lane), sum);
      }
    }
  }
  const float low = row.low, high = row.high;
#pragma GCC unroll 4
  for (size_t x = 0; x < kDepthwisePixels && x < count; ++x, out += channels) {
#pragma GCC unroll 2
    for (size_t i = 0; i < kVectors; ++i) _mm256_storeu_ps(out + c + i * kPanelWidth, clamped(sums[x][i], low, high));
  }
}

template <size_t kWidth, size_t kStride>
void convolve_row(const DepthwiseRow& given, size_t first, size_t count, float* out) {
  const DepthwiseRow row = given;
  for (size_t x = 0; x < count; x += kDepthwisePixels, out += kDepthwisePixels * row.channels) {
    const float* const* pixels = row.pixels + (first + x) * row.stride;
    size_t c = 0;
    for (; c + 2 * kPanelWidth <= row.channels; c += 2 * kPanelWidth) {
      convolve_channels<2, kWidth, kStride>(row, pixels, c, count - x, out);
    }
    // The last vector overlaps the one before it rather than run past the channels.
    for (; c < row.channels; c += kPanelWidth) {
      convolve_channels<1, kWidth, kStride>(row, pixels, min(c, row.channels - kPanelWidth), count - x, out);
    }
  }
}

void convolve(const DepthwiseRow& row, size_t first, size_t count, float* out) {
  const size_t width = row.dilation == 1 && row.stride == 1 ? row.kernel_width : 0;
  (row.channels < kPanelWidth ? kVectorFloatDepthwise.convolve
   : width == 3               ? convolve_row<3, 1>
   : width == 5               ? convolve_row<5, 1>
                              : convolve_row<0, 0>)(row, first, count, out);
}

}  // namespace

constinit const FloatTile kAvx2FloatTile = {multiply_tile};
constinit const FloatDepthwise kAvx2FloatDepthwise = {convolve};

}  // namespace mote

#endif
