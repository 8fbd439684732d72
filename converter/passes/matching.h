// What the passes ask about the nodes that they match.
#pragma once

#include "converter/graph/node.h"
#include "format/contracts/functions.h"

namespace mote::convert {

// During a rewrite: the node that computes `value`, if a rule may fuse it away. That is so when the rule's pattern
// makes all `reads` of the value, which is therefore no output; the node gives nothing else, and has had nothing fused
// into it; and it is in the block being rewritten, so that its work moves into no loop or branch.
const Node* fusable(Value value, int64_t reads = 1);
// The same, if the node has this contract, or is this one elementwise function.
const Node* fusable(Value value, const Contract& contract);
const Node* fusable(Value value, FunctionId function);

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

// Whether a static float32 value holds no infinity and no NaN.
bool all_finite(Value value);

// Whether the node's result is elements of input 0, wherever they then stand.
bool only_moves(const Node& node);
bool is_max_pool(const Node& node);

// The node's computation on other inputs.
Value emit_like(const Node& node, Values inputs, const Dims& dims);
// A changed copy of a node, with results of the same types.
Values emit_again(Node changed);
// A changed copy of a fusable node, which now gives `result` too. It keeps its origin.
Value emit_fused(Node changed, Value result);

}  // namespace mote::convert
