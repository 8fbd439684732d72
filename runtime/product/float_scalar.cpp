// Float microkernels for cores with 32 float registers and no vector unit, such as Cortex-M4, M7 and M33. Their loads
// stand in runs, where each takes one cycle, and no sum waits for the product just before it.
#include "runtime/product/float_panels.h"
#include "runtime/simd/core.h"

namespace mote {
namespace {

using Eight = float[kPanelWidth];
constexpr Eight kZeros = {};

MOTE_INLINE void read_eight(Eight& values, const float* from) {
#pragma GCC unroll 8
  for (size_t j = 0; j < kPanelWidth; ++j) values[j] = from[j];
}

// sums[j] += factor(j) * values[j].
template <class Factor>
MOTE_INLINE void add_products(Eight& sums, const Eight& values, Factor factor) {
#pragma GCC unroll 4
  for (size_t j = 0; j < kPanelWidth; j += 2) {
    float first = factor(j) * values[j], second = factor(j + 1) * values[j + 1];
    settle(first);
    settle(second);
    sums[j] += first;
    sums[j + 1] += second;
    settle(sums[j]);
    settle(sums[j + 1]);
  }
}

// Comparing floats is slow here, so each bound is applied only if there is one.
struct Bounds {
  Bounds(float least, float most)
      : low(least),
        high(most),
        has_low(bit_cast<uint32_t>(least) != bit_cast<uint32_t>(-kInfinity)),
        has_high(bit_cast<uint32_t>(most) != bit_cast<uint32_t>(kInfinity)) {}

  MOTE_INLINE void write(float* to, Eight& sums) const {
    if (has_low) {
#pragma GCC unroll 8
      for (float& sum : sums) sum = sum < low ? low : sum;
    }
    if (has_high) {
#pragma GCC unroll 8
      for (float& sum : sums) sum = high < sum ? high : sum;
    }
#pragma GCC unroll 8
    for (size_t j = 0; j < kPanelWidth; ++j) to[j] = sums[j];
  }

  float low;
  float high;
  bool has_low;
  bool has_high;
};

template <size_t kRows>
MOTE_INLINE void add_segment(Eight (&sums)[kRows], const float* (&x)[kRows], const float*& weights, size_t length) {
  const auto add = [&](size_t count) __attribute__((always_inline)) {
    // The registers that a second row does not take hold a second row of the panel.
    const size_t together = min(count, 2 / kRows);
#pragma GCC unroll 8
    for (size_t k = 0; k < count; k += together) {
      Eight panel_rows[2 / kRows];
      float factors[2];
#pragma GCC unroll 2
      for (size_t i = 0; i < together; ++i) read_eight(panel_rows[i], weights + (k + i) * kPanelWidth);
#pragma GCC unroll 2
      for (size_t i = 0; i < together * kRows; ++i) factors[i] = x[i % kRows][k + i / kRows];
      finish_loads();
#pragma GCC unroll 2
      for (size_t i = 0; i < together * kRows; ++i) {
        add_products(sums[i % kRows], panel_rows[i / kRows], [&](size_t) { return factors[i]; });
      }
    }
    weights += count * kPanelWidth;
    for (const float*& row : x) row += count;
  };
  constexpr size_t kLap = 8 / kRows;
  for (const float* end = x[0] + length / kLap * kLap; x[0] != end;) add(kLap);
  for (size_t left = length % kLap; left != 0; --left) add(1);
}

// Rows [first, last), kRows at a time.
template <size_t kRows>
MOTE_NOINLINE void multiply_rows(const Product& product, size_t first, size_t last, const float* panel,
                                 const float* bias, float* out, size_t stride) {
  const Bounds bounds(product.low, product.high);
  for (; first != last; first += kRows) {
    Eight sums[kRows];
#pragma GCC unroll 2
    for (Eight& row : sums) read_eight(row, bias);
    finish_loads();
    const float* weights = panel;
    for (size_t segment = 0; segment != product.segment_count; ++segment) {
      const float* x[kRows];
#pragma GCC unroll 2
      for (size_t row = 0; row < kRows; ++row) x[row] = product.row<float>(first + row) + product.segments[segment];
      add_segment(sums, x, weights, product.segment_length);
    }
#pragma GCC unroll 2
    for (size_t row = 0; row < kRows; ++row, out += stride) bounds.write(out, sums[row]);
  }
}

MOTE_NOINLINE void multiply_narrow(const Product& product, const float* panel, const float* bias, float* out,
                                   size_t width) {
  Eight start, corner[2];
  for (size_t j = 0; j < kPanelWidth; ++j) start[j] = j < width ? bias[j] : 0;
  for (size_t row = 0; row < product.row_count;) {
    const size_t height = min<size_t>(2, product.row_count - row);
    (height == 2 ? multiply_rows<2> : multiply_rows<1>)(product, row, row + height, panel, start, corner[0],
                                                        kPanelWidth);
    for (size_t i = 0; i < height; ++i, ++row) {
      for (size_t j = 0; j < width; ++j) out[row * product.out_stride + j] = corner[i][j];
    }
  }
}

void multiply_tile(const Product& product, const float* panel, const float* bias, float* out, size_t width) {
  if (bias == nullptr) bias = kZeros;
  if (width < kPanelWidth) return multiply_narrow(product, panel, bias, out, width);
  const size_t count = product.row_count, paired = count & ~size_t{1}, stride = product.out_stride;
  if (paired != 0) multiply_rows<2>(product, 0, paired, panel, bias, out, stride);
  if (paired != count) multiply_rows<1>(product, paired, count, panel, bias, out + paired * stride, stride);
}

// One row by whole panels of floats, with none of a tile's set-up for each.
size_t stream_row(const Product& product, const Weights& weights, size_t begin, size_t end, void* out) {
  if (product.segment_count != 1) return begin;
  const Bounds bounds(product.low, product.high);
  const size_t first = weights.group * weights.columns + begin, depth = weights.depth;
  const float* panel = weights.as<float>() + first * depth;
  const float* bias = weights.bias != nullptr ? weights.bias + first : kZeros;
  const size_t bias_step = weights.bias != nullptr ? kPanelWidth : 0;
  const float* row = product.row<float>(0) + product.segments[0];
  for (auto* to = static_cast<float*>(out); begin + kPanelWidth <= end; begin += kPanelWidth, to += kPanelWidth) {
    Eight sums[1];
    read_eight(sums[0], bias);
    finish_loads();
    bias += bias_step;
    const float* x[] = {row};
    add_segment(sums, x, panel, depth);
    bounds.write(to, sums[0]);
  }
  return begin;
}

// Calls `take` with each tap's input and weights for channel c of one pixel.
template <class Take>
MOTE_INLINE void for_each_tap(const DepthwiseRow& row, const float* const* pixels, size_t c, Take take) {
  const float* weights = row.weights + c;
  for (const float* const* last = pixels + row.kernel_rows * row.pitch; pixels != last; pixels += row.pitch) {
    const float* const* tap = pixels;
    for (size_t left = row.kernel_width; left != 0; --left, tap += row.dilation, weights += row.channels) {
      const float* x = *tap + c;
      settle(x);
      take(x, weights);
    }
  }
}

void convolve(const DepthwiseRow& given, size_t first, size_t count, float* out) {
  const DepthwiseRow row = given;
  const Bounds bounds(row.low, row.high);
  for (const float* const* pixels = row.pixels + first * row.stride; count != 0; --count, pixels += row.stride) {
    size_t c = 0;
    for (; c + kPanelWidth <= row.channels; c += kPanelWidth, out += kPanelWidth) {
      Eight sums;
      read_eight(sums, row.bias + c);
      for_each_tap(row, pixels, c, [&](const float* x, const float* weights) __attribute__((always_inline)) {
        Eight inputs, factors;
        read_eight(inputs, x);
        read_eight(factors, weights);
        finish_loads();
        add_products(sums, inputs, [&](size_t j) { return factors[j]; });
      });
      bounds.write(out, sums);
    }
    for (; c < row.channels; ++c) {
      float sum = row.bias[c];
      for_each_tap(row, pixels, c, [&](const float* x, const float* weight) { sum += *x * *weight; });
      sum = sum < row.low ? row.low : sum;
      *out++ = row.high < sum ? row.high : sum;
    }
  }
}

}  // namespace

constinit const FloatTile kScalarFloatTile = {multiply_tile};
constinit const Float32Panels kScalarFloat32Panels = {
    {kPanelWidth, sizeof(float), 1, nullptr, stream_row, read_float_panel, multiply_float_panel}};
constinit const FloatDepthwise kScalarFloatDepthwise = {convolve};

}  // namespace mote
