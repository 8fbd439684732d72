#pragma once

#include "runtime/core/type.h"
#include "runtime/simd/scalar.h"

namespace mote {

inline constexpr int kMaxRank = 8;

// No tensor or scratch buffer is larger, on any target, so offsets fit an int32_t. The product of a tensor's non-zero
// dimensions obeys the same bound.
inline constexpr size_t kMaxTensorBytes = 0x7fff0000;

// Dense and row-major. `data` is aligned to its element size, and may be null when there are no elements.
struct Tensor {
  void* data = nullptr;
  int32_t dims[kMaxRank] = {};
  uint8_t rank = 0;
  Type type = Type::kUndefined;

  // The product of the dimensions in [begin, end).
  size_t count(int begin, int end) const {
    size_t product = 1;
    for (int axis = begin; axis < end; ++axis) product *= static_cast<size_t>(dims[axis]);
    return product;
  }
  size_t count() const { return count(0, rank); }
  size_t bytes() const { return count() * size_of(type); }
  // Counts from the last axis, which is 0; axes beyond the first have length 1.
  int32_t dim_from_end(int index) const { return index < rank ? dims[rank - 1 - index] : 1; }
  bool same_shape(const Tensor& other) const;

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

// A shape being worked out: wide enough not to overflow before Step::set_output checks it.
struct Shape {
  int64_t dims[kMaxRank] = {};
  int rank = 0;

  Shape() = default;
  Shape(const Tensor& tensor);  // NOLINT(google-explicit-constructor): a tensor stands for its shape
  // Past kMaxRank only the rank grows, and set_output refuses it.
  Shape& push(int64_t dim) {
    if (rank < kMaxRank) dims[rank] = dim;
    ++rank;
    return *this;
  }
  // False when the rank is too high, a dimension is negative or the size is beyond kMaxTensorBytes.
  bool fits(Type type) const;
  // Widens this shape to its broadcast with `other`; false when they do not broadcast.
  bool broadcast(const Tensor& other);
};

}  // namespace mote
