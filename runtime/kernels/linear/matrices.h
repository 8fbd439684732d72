// A tensor seen as a broadcast batch of matrices, perhaps through a transpose that is never carried out.
#pragma once

#include "flatbuffers/flatbuffers.h"
#include "runtime/core/step.h"

namespace mote {

struct Matrices {
  // False when the rank is below 2, or `axes`, which may be null, is not a permutation.
  bool view(const Tensor& tensor, const flatbuffers::Vector<uint8_t>* axes);

  size_t rows() const { return shape.dim_from_end(1); }
  size_t columns() const { return shape.dim_from_end(0); }
  size_t row_stride() const { return strides[shape.rank - 2]; }
  size_t column_stride() const { return strides[shape.rank - 1]; }
  // Widens `batch` to its broadcast with the leading axes.
  bool broadcast_into(Shape& batch) const;
  // The offset of matrix `index` of the broadcast batch.
  size_t offset(const Shape& batch, size_t index) const;

  Tensor shape;
  size_t strides[kMaxRank] = {};
};

// Copies `depth` rows of `width` columns to a panel, where one of the two strides is usually 1.
void gather_panel(float* panel, const float* from, size_t row_stride, size_t column_stride, size_t depth, size_t width);

// One row times a matrix that is read in place, since packing would cost more than the product. It writes as many of
// the first `width` columns as it has a quick way to, and returns how many.
size_t multiply_row(const float* row, const float* from, size_t row_stride, size_t column_stride, size_t depth,
                    size_t width, float* out);

}  // namespace mote
