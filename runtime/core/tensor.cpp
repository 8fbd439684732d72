#include "runtime/core/tensor.h"

namespace mote {

bool Tensor::same_shape(const Tensor& other) const {
  if (rank != other.rank) return false;
  for (int axis = 0; axis < rank; ++axis) {
    if (dims[axis] != other.dims[axis]) return false;
  }
  return true;
}

Shape::Shape(const Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank; ++axis) push(tensor.dims[axis]);
}

bool Shape::fits(Type type) const {
  if (rank < 0 || rank > kMaxRank) return false;
  uint64_t bytes = size_of(type);
  for (int axis = 0; axis < rank; ++axis) {
    const auto dim = static_cast<uint64_t>(dims[axis]);
    if (dim > kMaxTensorBytes) return false;
    bytes *= max<uint64_t>(dim, 1);
    if (bytes > kMaxTensorBytes) return false;
  }
  return bytes != 0;
}

bool Shape::broadcast(const Tensor& other) {
  Shape result;
  for (int index = max<int>(rank, other.rank) - 1; index >= 0; --index) {
    const int64_t ours = index < rank ? dims[rank - 1 - index] : 1;
    const int64_t theirs = other.dim_from_end(index);
    if (ours != theirs && ours != 1 && theirs != 1) return false;
    result.push(ours == 1 ? theirs : ours);
  }
  *this = result;
  return true;
}

}  // namespace mote
