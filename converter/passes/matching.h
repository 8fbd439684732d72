// What the passes ask about the nodes that they match.
#pragma once

#include "converter/graph/node.h"
#include "format/contracts/functions.h"

namespace mote::convert {

// The function of an elementwise node that has just one; otherwise null.
FunctionId function_of(const Node& node);

// The value of a float32 constant of one element.
std::optional<float> float_scalar(Value value);

// An operation on a tensor and a number.
struct WithScalar {
  Value tensor;
  float number;
  bool number_is_first;
};

// Set when `value` is this binary function of a tensor and a float32 scalar, and has the tensor's shape.
std::optional<WithScalar> match_with_scalar(Value value, FunctionId function);

bool same_dims(Value a, Value b);

// Whether an operand has one value, or one for each index along the last axis of `result`, and no higher rank.
bool is_per_channel(Value operand, Value result);

// During a rewrite: whether the node is in the block being rewritten, so that moving it forward is free.
bool in_current_block(const Node& node);

// The node's computation on other inputs.
Value emit_like(const Node& node, Values inputs, const Dims& dims);

}  // namespace mote::convert
