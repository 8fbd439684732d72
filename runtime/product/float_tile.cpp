#include "runtime/product/table.h"

namespace mote {
namespace {

// Some rows' worth of one panel's results, for where the tile overhangs the output.
MOTE_NOINLINE void copy_corner(const float* tile, float* out, size_t stride, size_t height, size_t width) {
  for (; height > 0; --height, tile += kPanelWidth, out += stride) {
    size_t j = 0;
    for (; j + kLanes <= width; j += kLanes) store(out + j, load(tile + j));
    for (; j < width; ++j) out[j] = tile[j];
  }
}

// Moves the rows on by one, and returns the weights that follow.
MOTE_INLINE const float* add_products(F32x4 (&sum)[kTileRows][2], const float* (&from)[kTileRows],
                                      const float* weights) {
  const F32x4 first = load(weights);
  const F32x4 second = load(weights + kLanes);
#pragma GCC unroll 4
  for (size_t i = 0; i < kTileRows; ++i) {
    const F32x4 a = splat(*from[i]);
    sum[i][0] = in_order(multiply_add(a, first, sum[i][0]));
    sum[i][1] = in_order(multiply_add(a, second, sum[i][1]));
  }
#pragma GCC unroll 4
  for (const float*& row : from) row = opaque(row + 1);
  return opaque(weights + kPanelWidth);
}

// V8 does all of a basic block's loads before its arithmetic, so the inner loop's six loads and eight sums are as many
// as x86 holds: unrolled, it spills. So does the relaxed flavour, once binaryen has shrunk it.
void multiply_tile(const Product& product, const float* panel, const float* bias, float* out, size_t width) {
  float start[kPanelWidth] = {};
  if (bias != nullptr && width < kPanelWidth) copy_corner(bias, start, 0, 1, width);
  if (bias == nullptr || width < kPanelWidth) bias = start;
  const size_t length = product.segment_length;
  const float* const panel_end = panel + product.depth() * kPanelWidth;
  const size_t out_stride = product.out_stride;
  const void* const* rows = product.rows;
  for (auto left = static_cast<ptrdiff_t>(product.row_count); left > 0; left -= kTileRows) {
    F32x4 sum[kTileRows][2];
#pragma GCC unroll 4
    for (auto& pair : sum) {
      pair[0] = load(bias);
      pair[1] = load(bias + kLanes);
    }
    const uint32_t* segment = product.segments;
    for (const float* weights = panel; weights != panel_end; ++segment) {
      const float* from[kTileRows];
#pragma GCC unroll 4
      for (size_t i = 0; i < kTileRows; ++i) from[i] = static_cast<const float*>(rows[i]) + *segment;
      const float* const end = weights + length * kPanelWidth;
      do {
        weights = add_products(sum, from, weights);
      } while (weights != end);
    }
    const bool whole = left >= static_cast<ptrdiff_t>(kTileRows) && width == kPanelWidth;
    float corner[kTileRows * kPanelWidth];
    float* to = whole ? out : corner;
    const size_t stride = whole ? out_stride : kPanelWidth;
    const F32x4 low = splat(product.low);
    const F32x4 high = splat(product.high);
#pragma GCC unroll 4
    for (size_t i = 0; i < kTileRows; ++i, to += stride) {
      store(to, at_most(at_least(sum[i][0], low), high));
      store(to + kLanes, at_most(at_least(sum[i][1], low), high));
    }
    if (!whole) copy_corner(corner, out, out_stride, min<size_t>(left, kTileRows), width);
    out += kTileRows * out_stride;
    rows += kTileRows;
  }
}

}  // namespace

constinit const FloatTile kVectorFloatTile = {multiply_tile};

}  // namespace mote
