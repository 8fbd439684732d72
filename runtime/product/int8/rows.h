// Products with weights in the layout fb::Int8Layout::Rows, requantised to int8. They are in a header because a call
// covers so little work on a board that the driver must be compiled together with them.
#pragma once

#include "runtime/product/table.h"

namespace mote::int8 {

// With zero points, row `columns` of the weights is all ones. `expanded` has room for kSumCount sums.
struct RowWeights : Weights {
  const Scaling& scaling;
};

MOTE_INLINE const void* rows_from(const Weights& weights, size_t column, size_t /*width*/) {
  return weights.as<int8_t>() + column * weight_pitch(weights.depth);
}

MOTE_INLINE void requantize_sums(const Product& product, const Weights& weights, size_t column, size_t width,
                                 void* out) {
  requantize_block(static_cast<const RowWeights&>(weights).scaling,
                   {static_cast<int32_t*>(weights.expanded), kChannels, static_cast<int8_t*>(out), product.out_stride,
                    product.row_count, column, width});
}

// sum(x * (w - zero)) is sum(x * w) - zero * sum(x).
MOTE_INLINE void multiply_pixels(const Product& product, const Weights& weights, const void* rows, size_t column,
                                 size_t width, void* out) {
  auto* sums = static_cast<int32_t*>(weights.expanded);
  const auto* zero_points = static_cast<const int8_t*>(weights.zero_points);
  int32_t patch_sums[kPixels];
  if (zero_points != nullptr) {
    loops().multiply_patches(product.packed, static_cast<const int8_t*>(rows_from(weights, weights.columns, 1)),
                             weights.depth, 1, sums);
    for (size_t pixel = 0; pixel < loops().tile_pixels; ++pixel) patch_sums[pixel] = sums[pixel * kChannels];
  }
  loops().multiply_patches(product.packed, static_cast<const int8_t*>(rows), weights.depth, width, sums);
  for (size_t pixel = 0; zero_points != nullptr && pixel < loops().tile_pixels; ++pixel, sums += kChannels) {
    for (size_t i = 0; i < width; ++i) {
      sums[i] = wrapping_add(sums[i], static_cast<int32_t>(-int64_t{zero_points[column + i]} * patch_sums[pixel]));
    }
  }
  requantize_sums(product, weights, column, width, out);
}

MOTE_INLINE void multiply_pixel(const Product& product, const Weights& weights, const void* rows, size_t column,
                                size_t width, void* out) {
  loops().multiply_vector(product.row<int8_t>(0), static_cast<const int8_t*>(rows), weights.depth, width,
                          static_cast<int32_t*>(weights.expanded));
  requantize_sums(product, weights, column, width, out);
}

// Up to a tile of rows, which Loops::pack_patches has packed; and one row, with no zero points.
inline constexpr ProductKernels kByPixels = {kChannels, 1, 0, nullptr, nullptr, rows_from, multiply_pixels};
inline constexpr ProductKernels kByPixel = {kChannels, 1, 0, nullptr, nullptr, rows_from, multiply_pixel};

}  // namespace mote::int8
