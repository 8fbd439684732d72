// A window's places over a channels-last image, cut into tiles whose results are contiguous. A tile reads the image in
// place when it can, and otherwise a copy of its own patch, padded and widened to float32.
#pragma once

#include "format/linear_generated.h"
#include "runtime/core/step.h"

namespace mote {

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
  // Fits the window to input 0, and gives the result's shape but for its channels. A window of no axes takes any
  // number of batch axes. It fails, with a message, only if `prepare` would.
  bool fit(const Step& step, const fb::Window& window, Shape& shape);
  // Makes tiles of about this many pixels. The result must not be empty.
  void cut(size_t pixels);

  size_t taps() const { return static_cast<size_t>(axes[0].kernel) * axes[1].kernel * axes[2].kernel; }
  size_t tile_pixels() const { return static_cast<size_t>(axes[1].tile) * axes[2].tile; }
  size_t tile_count() const;
  // Floats of scratch that `load` needs. Absurd sizes give more than Step::reserve allows.
  size_t staging_floats(const Step& step) const;

  // A tile's places, without its data.
  Patch locate(size_t tile) const;
  // Padding reads as `fill`.
  Patch load(const Step& step, size_t tile, float fill, float* staging) const;
  // The offset of each tap, in row-major order; along the last axis only the first `last_axis_taps`.
  void list_taps(const Patch& patch, int32_t last_axis_taps, uint32_t* offsets) const;

  // Depth, height and width: a window of fewer axes has the last ones.
  SweepAxis axes[3];
  size_t images = 0;
  size_t channels = 0;
};

}  // namespace mote
