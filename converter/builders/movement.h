// Shapes, and operations that move elements of any type without looking at them. Negative axes count from the end.
#pragma once

#include "converter/graph/node.h"
#include "format/contracts/movement.h"

namespace mote::convert {

// One or more entries of a shape: a number, or an integer scalar or vector.
struct Extent {
  // NOLINTBEGIN(google-explicit-constructor): shapes are written as mixed lists
  Extent(int64_t size);
  Extent(int size) : Extent(int64_t{size}) {}
  Extent(Value sizes);
  // NOLINTEND(google-explicit-constructor)

  // An int64 vector.
  Value value;
};

// The int64 vector of these entries, as in shape({size_along(x, 0), -1, 4}).
Value shape(const std::vector<Extent>& extents);
Value shape_of(Value x);
// The sizes of axes [begin, end), clamped as in a slice.
Value shape_of(Value x, int64_t begin, int64_t end);
// An int64 scalar; a constant when the size is known. So is the next.
Value size_along(Value x, int64_t axis);
// The product of the sizes of axes [begin, end), neither negative.
Value size_between(Value x, int64_t begin, int64_t end);

// One entry of `sizes` may be -1. With `copy_zeros`, 0 stands for the size of the same axis of x.
Value reshape(Value x, Value sizes, bool copy_zeros = false);
inline Value reshape(Value x, std::initializer_list<Extent> sizes) { return reshape(x, shape(sizes)); }
// Merges axes [begin, end), neither negative, into one.
Value merge_axes(Value x, int64_t begin, int64_t end);
// Replaces an axis by several.
Value split_axis(Value x, int64_t axis, const std::vector<Extent>& sizes);
Value squeeze(Value x, const Ints& axes);
// `axes` are positions in the result.
Value unsqueeze(Value x, const Ints& axes);
// The same bytes as another type of the same width.
Value reinterpret(Value x, Type type);

Value transpose(Value x, const Ints& permutation);
Value move_axis(Value x, int64_t from, int64_t to);
Ints permutation_of(const Node& transpose);
Ints inverse(const Ints& permutation);

// ONNX's Slice, on integer vectors. `axes` and `steps` may be empty.
Value slice(Value x, Value starts, Value ends, Value axes, Value steps);
Value slice(Value x, int64_t axis, const Extent& start, const Extent& end, int64_t step = 1);
Value flip(Value x, int64_t axis);
// Equal parts.
Values split(Value x, int64_t axis, int64_t parts);

// Broadcasts x and `sizes` together.
Value expand(Value x, Value sizes);
Value concat(const Values& pieces, int64_t axis);
// ONNX's Gather. Negative indices count from the end, and one out of range is an error.
Value gather(Value x, Value indices, int64_t axis = 0);
// Entry `index` of an axis, without that axis.
Value pick(Value x, int64_t axis, int64_t index);
// The axis of a concat or gather node.
int64_t axis_of(const Node& node);

// The int64 vector 0, 1, ..., count - 1; empty when `count` is negative.
Value iota(const Extent& count);
// A tensor of this shape and type, all equal to `value`.
Value full(Value sizes, Type type, double value);

}  // namespace mote::convert
