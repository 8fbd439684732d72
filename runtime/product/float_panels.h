// What the products in float32 share. Each result is its bias plus the products in order of depth, one at a time.
#pragma once

#include "runtime/product/table.h"

namespace mote {

// Copies `depth` rows of `width` floats to a panel, with zeros in the other lanes.
void fill_panel(float* panel, const float* from, size_t stride, size_t depth, size_t width);

// ProductKernels::read_panel, for Float32Panels.
const void* read_float_panel(const Weights& weights, size_t column, size_t width);

// ProductKernels::multiply_panel, by the best FloatTile. Lanes of the panel past `width` may hold any value.
void multiply_float_panel(const Product& product, const Weights& weights, const void* panel, size_t column,
                          size_t width, void* out);

// Adds `row` times rows [first, first + count) of four whole panels, `spacing` columns apart, to kRowWidth sums.
using AddRow = void(const Weights& weights, size_t column, size_t spacing, const float* row, size_t first, size_t count,
                    float* sums);
size_t stream_panels(const Product& product, const Weights& weights, size_t begin, size_t end, void* out,
                     AddRow add_row);

template <AddRow kAddRow>
size_t stream_panels(const Product& product, const Weights& weights, size_t begin, size_t end, void* out) {
  return stream_panels(product, weights, begin, end, out, kAddRow);
}

using ReadPanel = const void*(const Weights& weights, size_t column, size_t width);

// Expands a tile's panels one after the other.
template <ReadPanel kRead>
const void* read_each_panel(const Weights& weights, size_t column, size_t width) {
  Weights part = weights;
  for (size_t j = 0; j < width; j += kPanelWidth) {
    part.expanded = static_cast<float*>(weights.expanded) + j * weights.depth;
    kRead(part, column + j, min(kPanelWidth, width - j));
  }
  return weights.expanded;
}

template <ReadPanel kRead>
inline constexpr ReadPanel* kTileReader = kIsWide ? read_each_panel<kRead> : kRead;

constexpr ProductKernels float_kernels(ReadPanel* read_panel, decltype(ProductKernels::stream) stream,
                                       uint8_t few_rows = kTileRows - 1) {
  // Scalar registers do not hold a stream's sums, and there the tile takes a single row as quickly.
  if (!kHasVectorUnit) return {kPanelWidth, sizeof(float), 0, nullptr, nullptr, read_panel, multiply_float_panel};
  return {kTileWidth, sizeof(float), few_rows, nullptr, stream, read_panel, multiply_float_panel};
}

// The body of an AddRow. `read(panel, k, left, right)` gives row k of one of the four panels.
template <class Read>
MOTE_INLINE void accumulate_row(const float* row, size_t count, float* sums, Read read) {
  F32x4 sum[8];
#pragma GCC unroll 8
  for (size_t i = 0; i < 8; ++i) sum[i] = load(sums + i * kLanes);
  for (size_t k = 0; k < count; ++k) {
    const F32x4 a = splat(row[k]);
#pragma GCC unroll 4
    for (size_t panel = 0; panel < 4; ++panel) {
      F32x4 left, right;
      read(panel, k, left, right);
      sum[2 * panel] = multiply_add(a, left, sum[2 * panel]);
      sum[2 * panel + 1] = multiply_add(a, right, sum[2 * panel + 1]);
    }
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < 8; ++i) store(sums + i * kLanes, sum[i]);
}

}  // namespace mote
