// Windows over int8 images: their geometry, and a cache of padded rows.
#pragma once

#include "format/int8_generated.h"
#include "runtime/core/step.h"
#include "runtime/product/int8/requantize.h"

namespace mote::int8 {

struct Axis {
  size_t size = 1;
  size_t kernel = 1;
  size_t stride = 1;
  size_t dilation = 1;
  size_t pad_before = 0;
  size_t padded = 1;
  size_t places = 1;

  size_t span() const { return (kernel - 1) * dilation + 1; }
};

// x as [images, rows, columns, channels]. With no axes given, it is one row of all its pixels.
struct Geometry {
  Geometry(const Tensor& x, const fb::Int8Axis* row_axis, const fb::Int8Axis* column_axis);

  size_t taps() const { return rows.kernel * columns.kernel; }
  size_t pixels() const { return images * rows.places * columns.places; }
  bool is_padded() const { return rows.padded != rows.size || columns.padded != columns.size; }

  size_t images = 1;
  Axis rows;
  Axis columns;
  size_t channels;
};

// Checks input 0 and the axes, after which a Geometry may be made of them, and sets the output's shape.
bool prepare_window(Step& step, const fb::Int8Axis* rows, const fb::Int8Axis* columns, int64_t output_channels);

inline Range range_of(const fb::Int8Range& range) {
  Range copy;
  __builtin_memcpy(&copy, &range, sizeof copy);
  return copy;
}

// Holds the input rows under the window, with their padding written out. Kernels then have no borders to treat, and
// may overwrite their input as they go.
class RowCache {
 public:
  static uint64_t bytes(const Geometry& geometry);
  // Whether each row is copied before output rows of this many bytes, written in order over the input, reach it.
  static bool allows_in_place(const Geometry& geometry, size_t output_row_bytes);

  RowCache(const Geometry& geometry, const int8_t* input, int8_t padding, uint8_t* memory);

  // Sets taps[kernel row * columns + j], for j below `columns`, to where the first window of an output row has its
  // column j. Within an image, rows must be asked for in order.
  void point_at(size_t image, size_t output_row, size_t columns, const int8_t** taps);

 private:
  const Geometry& geometry_;
  const int8_t* input_;
  int8_t* memory_;
  size_t pitch_;
  size_t image_ = SIZE_MAX;
  // The first padded row that is not yet here.
  size_t next_ = 0;
  int8_t padding_;
};

}  // namespace mote::int8
