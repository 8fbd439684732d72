// The one strided copy behind transpose, slice and expand, and the byte-moving loops that kernels share.
#pragma once

#include "runtime/core/step.h"
#include "runtime/simd/vector.h"

namespace mote {

// For the sizes that elements have. A call to memcpy would cost far more than the copy.
MOTE_INLINE void copy_element(uint8_t* to, const uint8_t* from, size_t size) {
  if (size == 4) {
    __builtin_memcpy(to, __builtin_assume_aligned(from, 4), 4);
  } else if (size == 8) {
    __builtin_memcpy(to, __builtin_assume_aligned(from, 8), 8);
  } else if (size == 2) {
    __builtin_memcpy(to, __builtin_assume_aligned(from, 2), 2);
  } else {
    *to = *from;
  }
}

// As memcpy, and quick for short runs too. The two ranges do not overlap.
void copy_bytes(uint8_t* to, const uint8_t* from, size_t bytes);

// Fills `bytes` with copies of a pattern, the last of which may be cut short.
void repeat_bytes(uint8_t* to, const uint8_t* pattern, size_t pattern_bytes, size_t bytes);

// A copy of two axes, counted in elements. Rows of the result are contiguous, and `row_pitch` apart.
struct Plane {
  size_t rows;
  size_t columns;
  size_t row_pitch;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;
};

// Runs along whichever axis is long.
void copy_plane(void* to, const void* from, Plane plane, size_t element_size);

// Where each element of a dense result is found in a source, counted in elements.
struct StridedSource {
  // Appends an axis, merging it with the one before where that changes nothing.
  void add_axis(int32_t length, int32_t stride);

  const uint8_t* first = nullptr;
  size_t element_size = 0;
  int rank = 0;
  int32_t dims[kMaxRank] = {};
  int32_t strides[kMaxRank] = {};
};

// How many tiles a copy to `output` is split into.
uint32_t copy_tiles(const Tensor& output);

// Writes the step's output, or the share of it that belongs to tiles [begin, end).
void copy_strided(const Step& step, const StridedSource& source, uint32_t begin, uint32_t end);

}  // namespace mote
