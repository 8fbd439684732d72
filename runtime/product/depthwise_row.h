// The arithmetic of a depthwise convolution, along one row of its result.
#pragma once

#include <stddef.h>

namespace mote {

// Pixels computed together, so that they share loads.
inline constexpr size_t kDepthwisePixels = 4;

struct DepthwiseRow {
  // Tap k of kernel row r reads, for output pixel x, the input pixel at pixels[r * pitch + x * stride + k * dilation].
  // Padding points to zeros, and so do the entries that round the pixels up to kDepthwisePixels.
  const float** pixels;
  size_t pitch;
  size_t kernel_rows;
  size_t kernel_width;
  size_t stride;
  size_t dilation;
  size_t channels;
  // [kernel_rows, kernel_width, channels] and [channels].
  const float* weights;
  const float* bias;
  float low;
  float high;
};

// Writes pixels [first, first + count): each is the bias plus the taps' products in row-major order.
void convolve_row(const DepthwiseRow& row, size_t first, size_t count, float* out);

}  // namespace mote
