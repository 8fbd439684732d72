// A tensor seen as a broadcast batch of matrices, perhaps through a transpose that is never carried out.
#pragma once

#include "flatbuffers/flatbuffers.h"
#include "runtime/core/step.h"
#include "runtime/product/product.h"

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
  bool varies_along_last_batch_axis() const { return shape.rank > 2 && strides[shape.rank - 3] != 0; }
  // For matrices of one row: makes that axis their rows.
  void stack_rows() {
    if (shape.rank <= 2) return;
    const int axis = shape.rank - 3;
    shape.dims[axis + 1] = shape.dims[axis];
    strides[axis + 1] = strides[axis];
    shape.dims[axis] = 1;
    strides[axis] = 0;
  }
  // The offset of matrix `index` of the broadcast batch.
  size_t offset(const Shape& batch, size_t index) const;
  // The matrix at `data` as a right operand.
  Weights as_weights(const ProductKernels& kernels, const void* data, void* expanded) const {
    return {.kernels = &kernels,
            .data = data,
            .depth = rows(),
            .columns = columns(),
            .row_stride = row_stride(),
            .column_stride = column_stride(),
            .expanded = expanded};
  }

  Tensor shape;
  // Zero along an axis of length 1, so that it broadcasts.
  size_t strides[kMaxRank] = {};
};

}  // namespace mote
