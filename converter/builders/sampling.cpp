#include "converter/builders/sampling.h"

#include "converter/builders/axes.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/indexing.h"
#include "converter/builders/movement.h"

namespace mote::convert {
namespace {

// The pixels that each point reads, as [taps, N, P]. With the taps first, elementwise steps get long runs.
struct Taps {
  Value indices;
  Value weights;
};

// No float tensor has 2^29 elements, so a sum of indices stays out of range once it has up to seven of these.
constexpr double kOutside = -0x1p29;

Value bring_inside(Value pixels, Value length, Beyond beyond) {
  if (beyond == Beyond::kZeros) return pixels;
  if (beyond == Beyond::kBorder) return maximum(minimum(pixels, length - 1), 0);
  const double margin = beyond == Beyond::kMirrorAtEdge ? 0.5 : 0;
  const Value span = length - (1 - 2 * margin);
  return where(greater(length, 1), span - margin - abs(modulo(pixels + margin, span * 2) - span), 0);
}

Taps taps_along_axis(Value at, Value length, Value stride, Filter filter, Beyond beyond) {
  const Type type = at.type();
  const Value count = cast(length, Type::kInt32);
  length = cast(length, type);
  at = unsqueeze(at, {0});
  // Further out nothing changes, and an infinite coordinate would make the weights NaN.
  if (beyond <= Beyond::kBorder) at = maximum(minimum(at, length + 2), -3);
  Value pixels;
  Value weights;
  if (filter == Filter::kNearest) {
    pixels = round(at);
    weights = where(is_nan(at), at, 1);
  } else {
    const Value steps = constant(filter == Filter::kLinear ? Ints{0, 1} : Ints{-1, 0, 1, 2});
    pixels = floor(at) + cast(with_trailing_axes(steps, 2), type);
    weights = filter_weight(filter, abs(pixels - at), -0.75);
  }
  // A NaN coordinate reads pixel 0, with its NaN weight.
  const Value indices = cast(bring_inside(pixels, length, beyond), Type::kInt32);
  const Value offsets = indices * cast(stride, Type::kInt32);
  return {where(equal(maximum(minimum(indices, count - 1), 0), indices), offsets, kOutside), weights};
}

}  // namespace

Value filter_weight(Filter filter, Value distance, double cubic_a) {
  if (filter == Filter::kLinear) return maximum(1 - distance, 0);
  const Value near = (distance * (cubic_a + 2) - (cubic_a + 3)) * distance * distance + 1;
  const Value far = (((distance - 5) * distance + 8) * distance - 4) * cubic_a;
  return where(less_equal(distance, 1), near, where(greater_equal(distance, 2), 0, far));
}

Value sample_points(Value images, const Values& coordinates, Filter filter, Beyond beyond) {
  const int64_t channel_axis = images.rank() - 1;
  const Value first_pixels = iota(size_along(images, 0)) * size_between(images, 1, channel_axis);
  Taps all;
  for (int64_t axis = 0; axis < std::ssize(coordinates); ++axis) {
    const Value stride = size_between(images, axis + 2, channel_axis);
    Taps next = taps_along_axis(coordinates[axis], size_along(images, axis + 1), stride, filter, beyond);
    if (axis == 0 && images.dim(0) != 1) next.indices = next.indices + unsqueeze(cast(first_pixels, Type::kInt32), {1});
    // Every tap so far is paired with every tap of this axis.
    const auto paired = [](Value earlier, Value later, Value (*combine)(Operand, Operand)) {
      return earlier ? merge_axes(combine(unsqueeze(earlier, {1}), later), 0, 2) : later;
    };
    all = {paired(all.indices, next.indices, operator+), paired(all.weights, next.weights, operator*)};
  }
  const auto by_point = [](Value taps) { return transpose(merge_axes(taps, 1, 3), {1, 0}); };
  const Value sampled = resample(merge_axes(images, 0, channel_axis), 0, by_point(all.indices), by_point(all.weights));
  return reshape(sampled, {shape_of(coordinates[0]), size_along(images, -1)});
}

}  // namespace mote::convert
