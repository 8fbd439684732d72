// Toom-Cook (Winograd) transforms, which give four outputs of a 1-D convolution from kernel + 3 products.
//
// The polynomials are evaluated at 0, at pairs of opposite points and at infinity, in that order. Each function works
// on `count` floats, at least four, in each of several lines that lie a fixed step apart.
#pragma once

#include <stddef.h>

namespace mote {

inline constexpr size_t kCellWidth = 4;

struct ToomCook {
  using Transform = void (*)(const float* from, size_t from_step, float* to, size_t to_step, size_t count);

  // Null unless the kernel is 3 or 5 wide.
  static const ToomCook* of_width(size_t kernel);

  size_t points;
  // Taps to points, pixels to points, and points to kCellWidth pixels.
  Transform weights;
  Transform inputs;
  Transform outputs;
};

}  // namespace mote
