#include "runtime/kernels/linear/matrices.h"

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
    strides[index] = tensor.dims[axis] == 1 ? 0 : tensor.count(axis + 1, tensor.rank);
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
    total += index % size * strides[axis];
    index /= size;
  }
  return total;
}

}  // namespace mote
