#include "converter/builders/window.h"

#include <algorithm>

#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "format/linear_generated.h"

namespace mote::convert {
namespace {

int32_t narrow(int64_t number) {
  if (number < 0 || number > INT32_MAX) unsupported("a window size, stride or padding of ", number, " is out of range");
  return static_cast<int32_t>(number);
}

// Windows start at multiples of the stride below the size plus this.
int64_t start_limit(const Window& window, size_t axis) {
  if (window.padding != Window::Padding::kExplicit) return 0;
  const int64_t whole = window.pads_before[axis] + window.pads_after[axis] - span_of(window, axis) + 1;
  return window.ceil_mode ? std::min(whole + window.strides[axis] - 1, window.pads_before[axis]) : whole;
}

// Where each tap, in row-major order, lies along one axis.
Ints tap_offsets(const Window& window, size_t axis) {
  Ints offsets(taps_of(window));
  int64_t inner = 1;
  for (size_t later = axis + 1; later < window.kernel.size(); ++later) inner *= window.kernel[later];
  for (int64_t tap = 0; tap < std::ssize(offsets); ++tap) {
    offsets[tap] = tap / inner % window.kernel[axis] * window.dilations[axis];
  }
  return offsets;
}

}  // namespace

int64_t span_of(const Window& window, size_t axis) { return (window.kernel[axis] - 1) * window.dilations[axis] + 1; }

int64_t taps_of(const Window& window) {
  int64_t taps = 1;
  for (const int64_t size : window.kernel) taps = int64_t{narrow(taps * narrow(size))};
  return taps;
}

Dims windowed_dims(Value x, const Window& window, Dim channels) {
  Dims dims = x.dims();
  dims.back() = channels;
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    Dim& dim = dims[1 + axis];
    const int64_t limit = start_limit(window, axis);
    const int64_t stride = window.strides[axis];
    if (is_known(dim) && dim + limit + stride <= 0) {
      invalid("a window of ", span_of(window, axis), " does not fit an input of ", dim, ", padded to ",
              dim + window.pads_before[axis] + window.pads_after[axis]);
    }
    dim = is_known(dim) ? (dim + limit + stride - 1) / stride : dim_windows(dim, limit - 1, stride);
  }
  return dims;
}

std::unique_ptr<fb::WindowT> pack_window(const Window& window) {
  auto packed = std::make_unique<fb::WindowT>();
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    packed->axes.emplace_back(narrow(window.kernel[axis]), narrow(window.strides[axis]), narrow(window.dilations[axis]),
                              narrow(window.pads_before[axis]), narrow(window.pads_after[axis]));
  }
  packed->padding = static_cast<fb::WindowPadding>(window.padding);
  packed->ceil_mode = window.ceil_mode;
  return packed;
}

Window unpack_window(const fb::WindowT& packed) {
  Window window;
  for (const fb::WindowAxis& axis : packed.axes) {
    window.kernel.push_back(axis.kernel());
    window.strides.push_back(axis.stride());
    window.dilations.push_back(axis.dilation());
    window.pads_before.push_back(axis.pad_before());
    window.pads_after.push_back(axis.pad_after());
  }
  window.padding = static_cast<Window::Padding>(packed.padding);
  window.ceil_mode = packed.ceil_mode;
  return window;
}

Taps list_taps(Value x, const Window& window) {
  const size_t rank = window.kernel.size();
  Taps taps{integer(0), scalar(Type::kBool, 1), scalar(Type::kBool, 1)};
  for (size_t axis = 0; axis < rank; ++axis) {
    const Value size = size_along(x, static_cast<int64_t>(1 + axis));
    const Value stride = integer(window.strides[axis]);
    const Value places = (size + integer(start_limit(window, axis) + window.strides[axis] - 1)) / stride;
    Value before = integer(window.pads_before[axis]);
    Value after = integer(window.pads_after[axis]);
    if (window.padding != Window::Padding::kExplicit) {
      const Value total = maximum((places - 1) * stride + integer(span_of(window, axis)) - size, 0);
      before = (total + (window.padding == Window::Padding::kSameLower ? 1 : 0)) / 2;
      after = total - before;
    }
    Ints later_axes;
    for (size_t later = 1; later <= rank - axis; ++later) later_axes.push_back(static_cast<int64_t>(later));
    const Value position = unsqueeze(iota(places) * stride - before, later_axes) + constant(tap_offsets(window, axis));
    taps.pixel = taps.pixel * size + position;
    taps.in_image = taps.in_image & greater_equal(position, 0) & less(position, size);
    taps.in_padded_image = taps.in_padded_image & less(position, size + after);
  }
  taps.pixel = where(taps.in_image, taps.pixel, 0);
  return taps;
}

Value gather_taps(Value x, const Taps& taps, Value fill) {
  const Value pixels = gather(merge_axes(x, 1, x.rank() - 1), taps.pixel, 1);
  return where(unsqueeze(taps.in_image, {-1}), pixels, fill);
}

}  // namespace mote::convert
