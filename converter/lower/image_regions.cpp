// CropAndResize and MaxpoolWithMask, of com.microsoft.
#include <cfloat>

#include "converter/builders/axes.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/window.h"
#include "converter/lower/window_attributes.h"

namespace mote::convert {
namespace {

// [boxes, count]: where the samples lie along one of the image's two axes, in pixels.
Value sample_positions(Value boxes, int64_t axis, Value last_pixel, Value count) {
  const Value from = slice(boxes, 1, axis, axis + 1);
  const Value to = slice(boxes, 1, axis + 2, axis + 3);
  const Value gaps = cast(count - 1, boxes.type());
  const Value steps = cast(iota(count), boxes.type());
  const Value spaced = from * last_pixel + steps * ((to - from) * last_pixel / gaps);
  // The last is exact, so that a box which ends on the image's edge stays inside it.
  return where(equal(count, 1), (from + to) * 0.5 * last_pixel, where(equal(steps, gaps), to * last_pixel, spaced));
}

Results crop_and_resize(Context& c) {
  expect_rank(c.floats(0), "the input", 4);
  expect_rank(c.floats(1), "rois", 2);
  expect_rank(c[2], "batch_indices", 1);
  expect_rank(c[3], "crop_size", 1);
  const Value images = cast(c[2], Type::kInt64);
  const Value counts = cast(c[3], Type::kInt64);
  require(equal(size_along(c[1], 1), 4), "each box must have 4 coordinates");
  require_same_size(c[1], 0, images, 0, "each box must have a batch index");
  require(equal(size_along(counts, 0), 2) & greater(counts, 0), "crop_size must be a positive height and width");
  require(greater_equal(images, 0) & less(images, size_along(c[0], 0)), "a batch index is out of range");

  // These broadcast to [boxes, height, width].
  Values at;
  Value inside = scalar(Type::kBool, 1);
  for (const int64_t axis : {0, 1}) {
    const Value last_pixel = cast(size_along(c[0], 2 + axis) - 1, c[1].type());
    const Value positions = unsqueeze(sample_positions(c[1], axis, last_pixel, pick(counts, 0, axis)), {2 - axis});
    const Value within = greater_equal(positions, 0) & less_equal(positions, last_pixel);
    at.push_back(where(within, positions, 0));
    inside = inside & within;
  }
  const Value pixels = merge_axes(channels_last(c[0]), 0, 3);
  const auto pixel = [&](Value y, Value x) {
    const Value row = unsqueeze(images, {1, 2}) * size_along(c[0], 2) + cast(y, Type::kInt64);
    return gather(pixels, row * size_along(c[0], 3) + cast(x, Type::kInt64));
  };
  const auto between = [](Value a, Value b, Value place) { return a + (b - a) * unsqueeze(place - floor(place), {3}); };
  const auto along_row = [&](Value y) { return between(pixel(y, floor(at[1])), pixel(y, ceil(at[1])), at[1]); };
  const Value samples = c.choice("mode", {"bilinear", "nearest"}) == 0
                            ? between(along_row(floor(at[0])), along_row(ceil(at[0])), at[0])
                            : pixel(floor(at[0] + 0.5), floor(at[1] + 0.5));
  return channels_first(where(unsqueeze(inside, {3}), samples, c.real("extrapolation_value", 0)));
}

// Each row of a window ends at its first masked pixel. The operator has no description, so this follows onnxruntime's
// kernel, also in where each channel's mask starts and in never masking the first pixel of a plane.
Results max_pool_with_mask(Context& c) {
  const Window window = read_window_over(c, c.integers("kernel_shape"), c.floats(0));
  expect_rank(c[1], "the mask", c[0].rank());
  const Value x = channels_last(c[0]);
  const int64_t axes = std::ssize(window.kernel);
  const Taps taps = list_taps(x, window);
  const Value planes =
      reshape(iota(size_between(c[0], 0, 2)), {size_along(x, 0), constant(Ints(axes + 1, 1)), size_along(x, -1)});
  const Value pixel = unsqueeze(taps.pixel, {-1});
  const Value first = modulo(planes * size_between(x, 1, axes + 1), size_between(c[1], 0, 2));
  Value masked = equal(gather(flat(c[1]), first + pixel), 0) & unsqueeze(taps.in_image, {-1});
  if (axes > 1) masked = masked & greater(pixel, 0);
  const int64_t width = window.kernel.back();
  const Value rows = split_axis(cast(masked, Type::kInt64), -2, {taps_of(window) / width, width});
  const Value ended = greater(merge_axes(cumulative_sum(rows, -2), axes + 1, axes + 3), 0);
  const Value lowest = scalar(x.type(), -FLT_MAX);
  return channels_first(reduce(Reduction::kMax, where(ended, lowest, gather_taps(x, taps, lowest)), {-2}, false));
}

const OperatorTable kOperators = {
    {"com.microsoft.CropAndResize", 1, "extrapolation_value mode", Wrap::kInFloat32, crop_and_resize},
    {"com.microsoft.MaxpoolWithMask", 1, "auto_pad kernel_shape pads storage_order strides", Wrap::kInFloat32,
     max_pool_with_mask},
};

}  // namespace
}  // namespace mote::convert
