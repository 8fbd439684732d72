#include "runtime/product/float_panels.h"

namespace mote {
namespace {

MOTE_NOINLINE void multiply_by_rows(const float* row, const float* from, size_t stride, size_t depth, float* out) {
  for (size_t j = 0; j < kRowWidth; j += kLanes) store(out + j, splat(0));
  accumulate_row(row, depth, out, [=](size_t panel, size_t k, F32x4& left, F32x4& right) {
    left = load(from + k * stride + panel * kPanelWidth);
    right = load(from + k * stride + panel * kPanelWidth + kLanes);
  });
}

// Transposes as it goes: dot products would be quicker, but would add in another order.
MOTE_NOINLINE void multiply_by_columns(const float* row, const float* from, size_t stride, size_t depth, float* out) {
  F32x4 sum = {};
  for (size_t k = 0; k < depth; k += kLanes) {
    F32x4 lines[kLanes];
#pragma GCC unroll 4
    for (size_t j = 0; j < kLanes; ++j) lines[j] = load(from + j * stride + k);
    transpose_lanes(lines[0], lines[1], lines[2], lines[3]);
#pragma GCC unroll 4
    for (size_t i = 0; i < kLanes; ++i) sum = multiply_add(splat(row[k + i]), lines[i], sum);
  }
  store(out, sum);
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

size_t stream(const Product& product, const Weights& weights, size_t begin, size_t end, void* out) {
  const bool by_rows = weights.column_stride == 1;
  if (!by_rows && (weights.row_stride != 1 || weights.depth % kLanes != 0)) return begin;
  const size_t width = by_rows ? kRowWidth : kLanes;
  const size_t whole = (end - begin) / width * width;
  for (size_t row = 0; row < product.row_count; ++row) {
    for (size_t j = 0; j < whole; j += width) {
      (by_rows ? multiply_by_rows : multiply_by_columns)(
          product.row<float>(row), weights.as<float>() + (begin + j) * weights.column_stride,
          by_rows ? weights.row_stride : weights.column_stride, weights.depth,
          static_cast<float*>(out) + row * product.out_stride + j);
    }
  }
  return begin + whole;
}

}  // namespace

constinit const Float32Matrix kVectorFloat32Matrix = {float_kernels(read_panel, stream)};

}  // namespace mote
