#include "runtime/product/float_panels.h"

namespace mote {
namespace {

// Streaming a row-major matrix is nearly as quick as a tile, so it pays for longer.
constexpr size_t kFewRows = 2 * kTileRows;
// So many rows of the matrix stay in the nearest cache while every row of the product meets them.
constexpr size_t kBandRows = 32;

MOTE_NOINLINE void add_band(const float* row, const float* from, size_t stride, size_t depth, float* out) {
  accumulate_row(row, depth, out, [=](size_t panel, size_t k, F32x4& left, F32x4& right) {
    left = load(from + k * stride + panel * kPanelWidth);
    right = load(from + k * stride + panel * kPanelWidth + kLanes);
  });
}

// Transposes as it goes: dot products would be quicker, but would add in another order.
MOTE_NOINLINE void multiply_by_columns(const float* row, const float* from, size_t stride, size_t depth, float* out) {
  F32x4 sums[2] = {};
  for (size_t k = 0; k < depth; k += kLanes) {
#pragma GCC unroll 2
    for (size_t half = 0; half < 2; ++half) {
      F32x4 lines[kLanes];
#pragma GCC unroll 4
      for (size_t j = 0; j < kLanes; ++j) lines[j] = load(from + (half * kLanes + j) * stride + k);
      transpose_lanes(lines[0], lines[1], lines[2], lines[3]);
#pragma GCC unroll 4
      for (size_t i = 0; i < kLanes; ++i) sums[half] = multiply_add(splat(row[k + i]), lines[i], sums[half]);
    }
  }
  store(out, sums[0]);
  store(out + kLanes, sums[1]);
}

// One of the two strides is usually 1.
const void* read_panel(const Weights& weights, size_t column, size_t width) {
  const size_t depth = weights.depth, row_stride = weights.row_stride, column_stride = weights.column_stride;
  const float* from = weights.as<float>() + column * column_stride;
  auto* panel = static_cast<float*>(weights.expanded);
  if (column_stride == 1) fill_panel(panel, from, row_stride, depth, width);
  for (size_t j = 0; column_stride != 1 && j < kPanelWidth; j += kLanes) {
    // Spare lanes repeat the last column.
    const float* columns[kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) columns[lane] = from + min(j + lane, width - 1) * column_stride;
    size_t k = 0;
    for (; row_stride == 1 && k + kLanes <= depth; k += kLanes) {
      F32x4 a = load(columns[0] + k), b = load(columns[1] + k), c = load(columns[2] + k), d = load(columns[3] + k);
      transpose_lanes(a, b, c, d);
      float* to = panel + k * kPanelWidth + j;
      store(to, a);
      store(to + kPanelWidth, b);
      store(to + 2 * kPanelWidth, c);
      store(to + 3 * kPanelWidth, d);
    }
    for (; k < depth; ++k) {
      for (size_t lane = 0; lane < kLanes; ++lane) panel[k * kPanelWidth + j + lane] = columns[lane][k * row_stride];
    }
  }
  return panel;
}

// Reads each weight from memory once, for all rows.
size_t stream(const Product& product, const Weights& weights, size_t begin, size_t end, void* out) {
  const size_t depth = weights.depth, row_stride = weights.row_stride, column_stride = weights.column_stride;
  const float* from = weights.as<float>() + begin * column_stride;
  const auto results = [&](size_t row) { return static_cast<float*>(out) + row * product.out_stride; };
  if (column_stride == 1) {
    const size_t whole = (end - begin) / kRowWidth * kRowWidth;
    for (size_t row = 0; row < product.row_count; ++row) __builtin_memset(results(row), 0, whole * sizeof(float));
    for (size_t k = 0; k < depth; k += kBandRows, from += kBandRows * row_stride) {
      for (size_t j = 0; j < whole; j += kRowWidth) {
        for (size_t row = 0; row < product.row_count; ++row) {
          add_band(product.row<float>(row) + k, from + j, row_stride, min(kBandRows, depth - k), results(row) + j);
        }
      }
    }
    return begin + whole;
  }
  if (row_stride != 1 || depth % kLanes != 0 || product.row_count >= kTileRows) return begin;
  const size_t whole = (end - begin) / kPanelWidth * kPanelWidth;
  for (size_t j = 0; j < whole; j += kPanelWidth) {
    for (size_t row = 0; row < product.row_count; ++row) {
      multiply_by_columns(product.row<float>(row), from + j * column_stride, column_stride, depth, results(row) + j);
    }
  }
  return begin + whole;
}

}  // namespace

constinit const Float32Matrix kVectorFloat32Matrix = {float_kernels(read_panel, stream, kFewRows)};

}  // namespace mote
