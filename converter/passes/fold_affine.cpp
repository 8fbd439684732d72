// Moves a constant scale or bias that follows a convolution into its weights and its own bias.
#include <algorithm>
#include <cmath>

#include "converter/builders/elementwise.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/graph/weights.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "converter/passes/tracing.h"

namespace mote::convert {
namespace {

// Scaling must not make or remove a zero, an infinity or a NaN.
bool keeps_classes(Value before, Value after) {
  const Array old_array = before.array();
  const Array new_array = after.array();
  const std::span<const float> old_values = old_array.view<float>();
  const std::span<const float> new_values = new_array.view<float>();
  return std::equal(old_values.begin(), old_values.end(), new_values.begin(), new_values.end(), [](float a, float b) {
    return (a == 0) == (b == 0) && std::isinf(a) == std::isinf(b) && std::isnan(a) == std::isnan(b);
  });
}

bool is_safe_scale(Value scale) {
  const Array array = scale.array();
  return std::ranges::all_of(array.view<float>(),
                             [](float factor) { return std::abs(factor) > 1e-12F && std::abs(factor) < 1e12F; });
}

Values fold_into(const Node& conv, FunctionId function, Value operand) {
  Value weights = conv.inputs[1];
  Value bias = conv.inputs.size() > 2 ? conv.inputs[2] : Value();
  const Value result = conv.outputs[0];
  if (!is_known(result.dim(-1)) || (bias && !bias.is_constant())) return {};
  // A bias that is dequantised must stay recognisable, so it can only be taken whole.
  if (!operand.is_constant() && (bias || function != fn::kAdd)) return {};
  const Value per_channel = expand(reshape(operand, {-1}), constant(Ints{result.dim(-1)}));
  if (function == fn::kAdd || function == fn::kSub) {
    const Value addend = function == fn::kAdd ? per_channel : -folded(per_channel);
    bias = bias ? bias + folded(addend) : operand.is_constant() ? folded(addend) : addend;
  } else {
    if (!weights.is_constant() || !is_safe_scale(operand)) return {};
    for (Value* value : {&weights, &bias}) {
      if (!*value) continue;
      const Value scaled = folded(function == fn::kMul ? *value * per_channel : *value / per_channel);
      if (!keeps_classes(*value, scaled)) return {};
      *value = scaled;
    }
  }
  note_folded(Graph::active().origin, conv.origin);
  Graph::active().origin = conv.origin;
  return {
      emit_like(conv, bias ? Values{conv.inputs[0], weights, bias} : Values{conv.inputs[0], weights}, result.dims())};
}

}  // namespace

void fold_affine(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    free_replaced_weights();
    const FunctionId function = function_of(node);
    const bool commutes = function == fn::kAdd || function == fn::kMul;
    if (!commutes && function != fn::kSub && function != fn::kDiv) return {};
    for (size_t side = 0; side < (commutes ? 2 : 1); ++side) {
      const Value x = node.inputs[side];
      const Value operand = node.inputs[1 - side];
      const Node* conv = fusable(x, kConv);
      if (conv && operand.is_static() && is_per_channel(operand, x)) return fold_into(*conv, function, operand);
    }
    return {};
  });
}

}  // namespace mote::convert
