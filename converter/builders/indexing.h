// Operations that choose or place elements by index. Negative axes and indices count from the end.
#pragma once

#include "converter/graph/node.h"
#include "format/contracts/indexing.h"

namespace mote::convert {

enum class PadMode : uint8_t { kConstant, kReflect, kEdge, kWrap };

// `amounts` is an int64 vector: what to add before each axis, then after each. Negative amounts crop. An empty `fill`
// is zero.
Value pad(Value x, Value amounts, PadMode mode = PadMode::kConstant, Value fill = {});
PadMode pad_mode(const Node& node);

// Replaces an axis of the floats x by weighted sums of its entries: entry j is the sum over t of weights[j, t] times
// entry indices[j, t]. An index outside the axis, negative ones included, adds no term.
Value resample(Value x, int64_t axis, Value indices, Value weights);
int64_t resampled_axis(const Node& node);

// The row-major positions of int64 coordinates [..., K] along axes of these `sizes` [K]. One out of range is an error.
Value flatten_indices(Value coordinates, Value sizes);

enum class Combine : uint8_t { kReplace, kAdd, kMultiply, kMax, kMin };

// These four are the ONNX operators of the same names.
Value gather_elements(Value x, Value indices, int64_t axis);
Value gather_nd(Value x, Value indices, int64_t batch_axes = 0);
Value scatter_elements(Value x, Value indices, Value updates, int64_t axis, Combine combine = Combine::kReplace);
Value scatter_nd(Value x, Value indices, Value updates, Combine combine = Combine::kReplace);

// The int64 positions of the true elements of a bool vector.
Value true_positions(Value mask);
// Inclusive running sums.
Value cumulative_sum(Value x, int64_t axis);
// Running sums (kAdd) or products (kMultiply). An exclusive one leaves out the current element.
Value cumulate(Combine combine, Value x, int64_t axis, bool exclusive, bool reverse);
// The first `k` elements in sorted order, and their int64 indices. Ties keep the lower index first.
Values top_k(Value x, Value k, int64_t axis, bool largest);

}  // namespace mote::convert
