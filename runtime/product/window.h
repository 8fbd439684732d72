// The window driver: a window's places over a channels-last image, cut into tiles whose results are contiguous. A tile
// reads the image in place when it can, and otherwise a copy of its own patch, padded and widened to float32.
#pragma once

#include "runtime/simd/scalar.h"

namespace mote {

// A padded axis and a window's span are no longer, which keeps every position within an int32_t.
inline constexpr int64_t kMaxExtent = int64_t{1} << 30;

// Floats, or elements that `widen` turns into floats.
struct Image {
  const void* data;
  size_t element_bytes;
  void (*widen)(void* out, const void* in, const void*, const void*, size_t count, float, float);

  void read(size_t offset, size_t count, float* to) const;
};

struct SweepAxis {
  int32_t size = 1;
  int32_t places = 1;
  int32_t kernel = 1;
  int32_t stride = 1;
  int32_t dilation = 1;
  int32_t before = 0;
  int32_t after = 0;
  // Places in a whole tile.
  int32_t tile = 1;

  size_t span() const { return (kernel - 1) * dilation + 1; }
  size_t padded() const { return size + before + after; }
  bool is_padded() const { return before + after != 0; }
  // Where a tap of the window at `place` falls in the image; it may be outside.
  int32_t position(int32_t place, int32_t tap) const { return place * stride - before + tap * dilation; }
  bool holds(int32_t position) const { return static_cast<uint32_t>(position) < static_cast<uint32_t>(size); }
};

// One tile. Tap (i, j, k) of the window at its place (y, x) is the pixel at
// data + y * place_step[1] + x * place_step[2] + i * tap_step[0] + j * tap_step[1] + k * tap_step[2].
struct Patch {
  size_t image;
  // Its first place and its number of places along each axis. It is one place deep.
  int32_t first[3];
  int32_t count[3];
  // The number of its first output pixel.
  size_t pixel;
  const float* data;
  size_t place_step[3];
  size_t tap_step[3];

  size_t pixels() const { return static_cast<size_t>(count[1]) * count[2]; }
};

struct Sweep {
  // Makes tiles of about this many pixels. The result must not be empty.
  void cut(size_t pixels);

  size_t taps() const { return static_cast<size_t>(axes[0].kernel) * axes[1].kernel * axes[2].kernel; }
  size_t pixels() const { return images * axes[0].places * axes[1].places * axes[2].places; }
  size_t tile_pixels() const { return static_cast<size_t>(axes[1].tile) * axes[2].tile; }
  size_t tile_count() const;
  // Floats of scratch that `load` needs. Absurd sizes give more than any scratch holds.
  size_t staging_floats(const Image& image) const;

  // A tile's places, without its data.
  Patch locate(size_t tile) const;
  // Padding reads as `fill`.
  Patch load(const Image& image, size_t tile, float fill, float* staging) const;
  // The offset of each tap, in row-major order; along the last axis only the first `last_axis_taps`.
  void list_taps(const Patch& patch, int32_t last_axis_taps, uint32_t* offsets) const;

  // Depth, height and width: a window of fewer axes has the last ones.
  SweepAxis axes[3];
  size_t images = 0;
  size_t channels = 0;
};

// Reads an image of bytes, one place deep, through a ring of the rows under the window, with their padding written out.
// Kernels then have no borders to treat, and may overwrite their input as they go.
class RowCache {
 public:
  static uint64_t bytes(const Sweep& sweep);
  // Whether each row is copied before output rows of this many bytes, written in order over the input, reach it.
  static bool allows_in_place(const Sweep& sweep, size_t output_row_bytes);

  RowCache(const Sweep& sweep, const int8_t* input, int8_t padding, uint8_t* memory);

  // Sets taps[kernel row * columns + j], for j below `columns`, to where the first window of an output row has its
  // column j. Within an image, rows must be asked for in order.
  void point_at(size_t image, size_t output_row, size_t columns, const int8_t** taps);

 private:
  const Sweep& sweep_;
  const int8_t* input_;
  int8_t* memory_;
  size_t pitch_;
  size_t image_ = SIZE_MAX;
  // The first padded row that is not yet here.
  size_t next_ = 0;
  int8_t padding_;
};

}  // namespace mote
