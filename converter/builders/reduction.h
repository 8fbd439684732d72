// Operations along axes, on every numeric type that has a meaning for them. Negative axes count from the end.
#pragma once

#include <functional>

#include "converter/graph/node.h"
#include "format/contracts/reduction.h"

namespace mote::convert {

enum class Reduction : uint8_t { kSum, kMean, kMax, kMin, kProduct };

// No axes means no reduction. The node itself always keeps the axes, with length 1.
Value reduce(Reduction reduction, Value x, const Ints& axes, bool keep_axes = true);

struct ReduceFacts {
  Reduction reduction;
  // Ascending, and not negative.
  Ints axes;
};
// Empty when the axes are not known until run time.
std::optional<ReduceFacts> reduce_facts(const Node& node);

// The int64 index of the first largest or smallest element, or of the last; the axis is kept.
Value arg_extreme(Value x, int64_t axis, bool largest, bool last = false);

// log(sum(terms)), where the largest term is 1. Terms far too small to change that sum still show in its logarithm.
Value log_of_sum(Value terms, const std::function<Value(Value)>& sum);

Value softmax(Value x, int64_t axis);
Value log_softmax(Value x, int64_t axis);

// (x - mean) / sqrt(variance + epsilon) along the last axis; without `centre`, x / sqrt(mean(x * x) + epsilon). The
// kernel takes an epilogue, so a scale and a bias written after it cost no further step.
Value normalize(Value x, float epsilon, bool centre = true);

}  // namespace mote::convert
