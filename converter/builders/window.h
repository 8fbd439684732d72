// The geometry of a Window, in the converter: its sizes, its form in a file, and its taps as a graph.
#pragma once

#include <algorithm>
#include <memory>

#include "converter/builders/linear.h"

namespace mote::fb {
struct WindowT;
}

namespace mote::convert {

// An int64 scalar, for arithmetic on sizes.
inline Value integer(int64_t number) { return constant<int64_t>({}, {number}); }

// For strides and dilations.
inline bool all_ones(const Ints& values) {
  return std::ranges::all_of(values, [](int64_t value) { return value == 1; });
}

// How far a window reaches along one axis.
int64_t span_of(const Window& window, size_t axis);
int64_t taps_of(const Window& window);
// The shape of the result of a window over x [N, spatial..., C].
Dims windowed_dims(Value x, const Window& window, Dim channels);

std::unique_ptr<fb::WindowT> pack_window(const Window& window);
Window unpack_window(const fb::WindowT& packed);

// Every tap of every place of a window, each [places..., taps]. They spell out windows of any rank and type with
// general operations, slowly.
struct Taps {
  // The int64 number of the pixel, row-major; 0 outside the image.
  Value pixel;
  Value in_image;
  Value in_padded_image;
};
Taps list_taps(Value x, const Window& window);
// [N, places..., taps, C], with the scalar `fill` outside the image.
Value gather_taps(Value x, const Taps& taps, Value fill);

}  // namespace mote::convert
