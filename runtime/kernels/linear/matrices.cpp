#include "runtime/kernels/linear/matrices.h"

#include "runtime/kernels/linear/product.h"

namespace mote {

bool Matrices::view(const Tensor& tensor, const flatbuffers::Vector<uint8_t>* axes) {
  if (tensor.rank < 2 || (axes != nullptr && axes->size() != tensor.rank)) return false;
  shape = tensor;
  uint32_t seen = 0;
  for (int index = 0; index < tensor.rank; ++index) {
    const int axis = axes != nullptr ? axes->Get(index) : index;
    if (axis >= tensor.rank || (seen >> axis & 1) != 0) return false;
    seen |= 1u << axis;
    shape.dims[index] = tensor.dims[axis];
    strides[index] = tensor.count(axis + 1, tensor.rank);
  }
  return true;
}

bool Matrices::broadcast_into(Shape& batch) const {
  Tensor leading = shape;
  leading.rank -= 2;
  return batch.broadcast(leading);
}

size_t Matrices::offset(const Shape& batch, size_t index) const {
  size_t total = 0;
  for (int axis = shape.rank - 3, outer = batch.rank - 1; axis >= 0; --axis, --outer) {
    const auto size = static_cast<size_t>(batch.dims[outer]);
    if (shape.dims[axis] != 1) total += index % size * strides[axis];
    index /= size;
  }
  return total;
}

MOTE_NOINLINE void gather_panel(float* panel, const float* from, size_t row_stride, size_t column_stride, size_t depth,
                                size_t width) {
  if (column_stride == 1) return fill_panel(panel, from, row_stride, depth, width);
  for (size_t j = 0; j < kPanelWidth; j += kLanes) {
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
}

}  // namespace mote
