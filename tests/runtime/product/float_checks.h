// The scalar definition of each kind of float microkernel.
#pragma once

#include "runtime/product/table.h"
#include "runtime/simd/half.h"
#include "tests/runtime/product/trial.h"

namespace mote::testing {

// Fused where the flavour fuses.
inline float add_product(float a, float b, float sum) { return multiply_add(splat(a), splat(b), splat(sum))[0]; }

template <class Check>
void for_every_remainder(Check check) {
  constexpr size_t kDepths[] = {0, 1, 2, 3, 4, 5, 8, 9, 36};
  constexpr size_t kColumns[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 24, 31, 32, 33, 71};
  // Wide tiles have up to twelve rows.
  constexpr size_t kRows[] = {1, 2, 3, 4, 5, 9, 7, 12, 15};
  for (const size_t rows : kRows) {
    if (!kIsWide && rows == 7) return;
    for (const size_t depth : kDepths) {
      for (const size_t columns : kColumns) check(rows, depth, columns);
    }
  }
}

// Each row and each of its segments lies apart from the others.
inline Product float_rows(Trial& trial, size_t rows, size_t depth, size_t columns, bool is_window) {
  const bool splits = is_window && depth % 2 == 0 && depth != 0;
  Product product = {.rows = trial.take<const void*>(round_up(rows, kTileRows)),
                     .row_count = rows,
                     .segment_count = splits ? 2U : 1U,
                     .segment_length = splits ? depth / 2 : depth,
                     .out_stride = columns + 1};
  const uint32_t segments[] = {0, static_cast<uint32_t>(depth / 2 + 3)};
  product.segments = trial.copy(segments, product.segment_count);
  for (size_t row = 0; row < rows; ++row) product.rows[row] = trial.reals(depth + (splits ? 3 : 0));
  constexpr float kOdd[] = {1e9F, kInfinity, -kInfinity, kNaN};
  if (depth != 0 && trial.between(0, 3) == 0) {
    *const_cast<float*>(product.row<float>(trial.random() % rows)) = kOdd[trial.between(0, 3)];
  }
  product.pad_rows();
  if (is_window) product.low = -1.5F;
  if (is_window) product.high = 2.5F;
  return product;
}

// Runs `multiply(out)`, which must leave the gaps between rows alone.
template <class Weight, class Multiply>
void expect_product(Trial& trial, const Product& product, size_t columns, const float* bias, Weight weight,
                    Multiply multiply) {
  const size_t count = product.row_count * product.out_stride - 1;
  float* out = trial.reals(count);
  float* expected = trial.copy(out, count);
  for (size_t row = 0; row < product.row_count; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      float sum = bias != nullptr ? bias[column] : 0;
      for (size_t k = 0; k < product.depth(); ++k) {
        const size_t at = product.segments[k / product.segment_length] + k % product.segment_length;
        sum = add_product(product.row<float>(row)[at], weight(k, column), sum);
      }
      expected[row * product.out_stride + column] = min(max(sum, product.low), product.high);
    }
  }
  multiply(out);
  trial.expect(out, expected, count);
}

inline void check(Trial& trial, const FloatTile& tile) {
  for_every_remainder([&](size_t rows, size_t depth, size_t columns) {
    if (columns > kTileWidth) return;
    const Product product = float_rows(trial, rows, depth, columns, true);
    float* panel = trial.reals(depth * round_up(columns, kPanelWidth));
    // Lanes past the width must not reach the results.
    if (depth != 0 && columns % kPanelWidth != 0) panel[depth * round_up(columns, kPanelWidth) - 1] = kNaN;
    const float* bias = rows % 2 == 0 ? nullptr : trial.reals(columns);
    expect_product(
        trial, product, columns, bias,
        [&](size_t k, size_t j) { return panel[(j / kPanelWidth * depth + k) * kPanelWidth + j % kPanelWidth]; },
        [&](float* out) { tile.multiply(product, panel, bias, out, columns); });
    trial.finish("tile", rows, depth, columns);
  });
}

inline void check(Trial& trial, const Float32Matrix& kernels) {
  for_every_remainder([&](size_t rows, size_t depth, size_t columns) {
    const size_t strides[][2] = {{columns + 1, 1}, {1, depth + 1}, {2 * columns, 2}};
    for (const auto& stride : strides) {
      const Product product = float_rows(trial, rows, depth, columns, false);
      const Weights weights = {
          .kernels = &kernels,
          .data = trial.reals(depth == 0 ? 0 : (depth - 1) * stride[0] + (columns - 1) * stride[1] + 1),
          .depth = depth,
          .columns = columns,
          .row_stride = stride[0],
          .column_stride = stride[1],
          .expanded = trial.take<float>(depth * kernels.panel_width)};
      expect_product(
          trial, product, columns, nullptr,
          [&](size_t k, size_t j) { return weights.as<float>()[k * stride[0] + j * stride[1]]; },
          [&](float* out) { multiply(product, weights, 0, columns, out); });
      trial.finish("matrix", rows, depth, columns);
    }
  });
}

// Multiplies by the second of two groups. `decode(element, k, scale, zero point)` gives a weight, and `mend` makes
// random bits a valid element.
template <class Stored, class Decode>
void check_panels(Trial& trial, const ProductKernels& kernels, size_t rows_in_element, Decode decode,
                  Stored (*mend)(Stored) = nullptr) {
  constexpr size_t kBlock = 4;
  for_every_remainder([&](size_t rows, size_t depth, size_t columns) {
    const Product product = float_rows(trial, rows, depth, columns, true);
    const size_t height = ceil_div(depth, rows_in_element);
    const size_t blocks = max<size_t>(1, ceil_div(depth, kBlock));
    Weights weights = {.kernels = &kernels,
                       .depth = depth,
                       .columns = columns,
                       .group = 1,
                       .bias = trial.between(0, 1) == 0 ? nullptr : trial.reals(2 * columns),
                       .zero_points = trial.between(0, 1) == 0 ? nullptr : trial.take<int8_t>(2 * blocks * columns),
                       .blocks = blocks,
                       .bfloat16_scales = trial.between(0, 1) == 0,
                       .expanded = trial.take<float>(depth * kernels.panel_width)};
    auto* stored = trial.take<Stored>(2 * height * columns);
    for (size_t i = 0; mend != nullptr && i < 2 * height * columns; ++i) stored[i] = mend(stored[i]);
    weights.data = stored;
    float* scales = trial.reals(2 * blocks * columns);
    auto* halves = trial.take<uint16_t>(2 * blocks * columns);
    for (size_t i = 0; i < 2 * blocks * columns; ++i) {
      halves[i] = bit_cast<uint32_t>(scales[i] / 256) >> 16;
      scales[i] = bit_cast<float>(uint32_t{halves[i]} << 16);
    }
    weights.scales = weights.bfloat16_scales ? static_cast<void*>(halves) : scales;
    const auto weight = [&](size_t k, size_t j) {
      const size_t first = j / kPanelWidth * kPanelWidth;
      const size_t at =
          (columns + first) * height + k / rows_in_element * min(kPanelWidth, columns - first) + j - first;
      const size_t scale = (blocks + k / kBlock) * columns + j;
      const auto* zero_points = static_cast<const int8_t*>(weights.zero_points);
      return decode(weights.as<Stored>()[at], k, scales[scale], zero_points != nullptr ? zero_points + scale : nullptr);
    };
    expect_product(trial, product, columns, weights.bias != nullptr ? weights.bias + columns : nullptr, weight,
                   [&](float* out) { multiply(product, weights, 0, columns, out); });
    trial.finish("panels", rows, depth, columns);
  });
}

inline void check(Trial& trial, const Float32Panels& kernels) {
  check_panels<float>(
      trial, kernels, 1, [](float stored, auto...) { return stored; },
      [](float bits) { return static_cast<float>(bit_cast<int32_t>(bits)) * 0x1p-30F; });
}

inline void check(Trial& trial, const Float16Panels& kernels) {
  check_panels<uint16_t>(trial, kernels, 1, [](uint16_t stored, auto...) { return widen_f16(stored); });
}

inline void check(Trial& trial, const RaisedFloat16Panels& kernels) {
  check_panels<uint16_t>(
      trial, kernels, 1, [](uint16_t stored, auto...) { return widen_f16(stored) / kRaisedBy; },
      [](uint16_t bits) -> uint16_t { return ((bits + 0x400) & 0x7800) == 0 ? 0 : bits; });
}

inline void check(Trial& trial, const BFloat16Panels& kernels) {
  check_panels<uint16_t>(trial, kernels, 1, [](uint32_t stored, auto...) { return bit_cast<float>(stored << 16); });
}

inline void check(Trial& trial, const Int8Panels& kernels) {
  check_panels<int8_t>(trial, kernels, 1, [](int8_t stored, size_t, float scale, const int8_t* zero_point) {
    return static_cast<float>(stored - (zero_point != nullptr ? *zero_point : 0)) * scale;
  });
}

inline void check(Trial& trial, const Int4Panels& kernels) {
  check_panels<uint8_t>(trial, kernels, 2, [](uint8_t stored, size_t k, float scale, const int8_t* zero_point) {
    return static_cast<float>((stored >> k % 2 * 4 & 15) - (zero_point != nullptr ? *zero_point : 8)) * scale;
  });
}

inline void check_depthwise(Trial& trial, const FloatDepthwise& kernel, size_t channels, size_t count, size_t width) {
  DepthwiseRow row = {.kernel_rows = static_cast<size_t>(trial.between(1, 3)),
                      .kernel_width = width,
                      .stride = static_cast<size_t>(trial.between(1, 3)),
                      .dilation = trial.between(0, 3) == 0 ? 2U : 1U,
                      .channels = channels,
                      .bias = trial.reals(channels),
                      .low = -1.5F,
                      .high = 2.5F};
  row.pitch = (kDepthwisePixels + round_up(count, kDepthwisePixels) - 1) * row.stride + (width - 1) * row.dilation + 1;
  row.weights = trial.reals(row.kernel_rows * width * channels);
  row.pixels = trial.take<const float*>(row.kernel_rows * row.pitch);
  const float* pixels[8];
  for (const float*& pixel : pixels) pixel = trial.reals(channels);
  const_cast<float*>(pixels[0])[trial.random() % channels] = trial.between(0, 1) == 0 ? kNaN : kInfinity;
  for (size_t i = 0; i < row.kernel_rows * row.pitch; ++i) row.pixels[i] = pixels[trial.between(0, 7)];
  row.even_begin = trial.between(0, 8);
  row.even_end = row.pitch - trial.between(0, 2);
  for (size_t line = 0; line < row.kernel_rows; ++line) {
    const float* image = trial.reals(row.pitch * channels);
    const size_t step = trial.between(0, 3) == 0 ? 0 : channels;
    for (size_t i = row.even_begin; i < row.even_end; ++i) row.pixels[line * row.pitch + i] = image + i * step;
  }
  auto* out = trial.take<float>(count * channels);
  kernel.convolve(row, kDepthwisePixels, count, out);
  for (size_t i = 0; i < count * channels; ++i) {
    const size_t c = i % channels;
    float sum = row.bias[c];
    for (size_t tap = 0; tap < row.kernel_rows * width; ++tap) {
      const size_t at =
          tap / width * row.pitch + (kDepthwisePixels + i / channels) * row.stride + tap % width * row.dilation;
      sum = add_product(row.pixels[at][c], row.weights[tap * channels + c], sum);
    }
    trial.expect(out[i], min(max(sum, row.low), row.high));
  }
  trial.finish("depthwise", channels, count, width);
}

inline void check(Trial& trial, const FloatDepthwise& kernel) {
  for (size_t channels = 1; channels <= 4 * kWideLanes + 1; channels += channels < 17 ? 1 : 8) {
    for (size_t count = 1; count <= 6 * kDepthwisePixels; count += count < 9 ? 1 : 5) {
      for (size_t width = 1; width <= 8; ++width) check_depthwise(trial, kernel, channels, count, width);
    }
  }
}

inline void check(Trial& trial, const FloatPlanes& kernel) {
  constexpr size_t kTaps = 3, kOffset = 2, kWeightStep = 2;
  for (size_t count = 1; count <= max<size_t>(50, 9 * kWideLanes); ++count) {
    for (size_t step = 1; step <= 3; ++step) {
      const float* taps[kTaps];
      for (const float*& tap : taps) tap = trial.reals(kOffset + (count - 1) * step + 1);
      const PlaneRow row = {taps, kTaps, step, trial.reals((kTaps - 1) * kWeightStep + 1), kWeightStep, 0.3F};
      auto* out = trial.take<float>(count);
      kernel.convolve(row, kOffset, count, out);
      for (size_t x = 0; x < count; ++x) {
        float sum = row.bias;
        for (size_t t = 0; t < kTaps; ++t)
          sum = add_product(taps[t][kOffset + x * step], row.weights[t * kWeightStep], sum);
        trial.expect(out[x], sum);
      }
      trial.finish("planes", count, step);
    }
  }
}

}  // namespace mote::testing
