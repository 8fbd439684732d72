// Small pieces of shape arithmetic that operators along axes share.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// begin, begin + 1, ..., end - 1.
Ints axis_range(int64_t begin, int64_t end);
// Throws, calling the tensor `what`, unless its rank is in [lowest, highest].
void expect_rank(Value x, const char* what, int64_t lowest, int64_t highest);
inline void expect_rank(Value x, const char* what, int64_t rank) { expect_rank(x, what, rank, rank); }
// Fails, now or at run time, unless the axes have the same length.
void require_same_size(Value a, int64_t a_axis, Value b, int64_t b_axis, const std::string& message);

// A tensor of one element, with rank 0.
Value as_scalar(Value x);
// All the elements, as a vector.
Value flat(Value x);
// An operand that ought to be a vector. If its rank is not known, it is taken for one.
inline Value as_vector(Value x) { return x->ranked ? x : flat(x); }
// `x` with `count` more axes of length 1 at its end, so that it broadcasts along earlier axes.
Value with_trailing_axes(Value x, int64_t count);
// 0, 1, ... along one axis of x, in a shape that broadcasts against x.
Value positions_along(Value x, int64_t axis);

// For int64 axes that are known only at run time: checks them, and counts them from the start.
Value resolve_axes(Value axes, int64_t rank);
// The bool vector [rank] that says which axes are among these.
Value axis_mask(Value axes, int64_t rank);
// x without the axes that `mask` marks, each of length 1. There are `count` of them, which may be a symbol.
Value drop_axes(Value x, Value mask, Dim count);
// x without any axis of length 1.
Value drop_unit_axes(Value x);
// x as [outer, length, inner], around an axis that is known only at run time.
Value isolate_axis(Value x, Value axis);

}  // namespace mote::convert
