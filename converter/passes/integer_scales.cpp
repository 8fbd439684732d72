// Moves the cast, scale and bias that follow an integer product into its kernel, which does all three in one sweep.
#include "converter/builders/chain.h"
#include "converter/builders/integer_product.h"
#include "converter/builders/movement.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

// The product behind `value`, if nothing else reads it and it lacks `input`.
const Node* product_lacking(Value value, size_t input) {
  if (input == kMatMulInteger.scales) {
    const Node* conversion = fusable(value, fn::kCast);
    if (conversion == nullptr) return nullptr;
    value = conversion->inputs[0];
  }
  const Node* product = fusable(value, kMatMulInteger);
  return product != nullptr && !product->in(input) ? product : nullptr;
}

}  // namespace

void fuse_integer_scales(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    const FunctionId function = function_of(node);
    if ((function != fn::kMul && function != fn::kAdd) || node.outputs[0].type() != Type::kFloat32) return {};
    for (const size_t side : {0, 1}) {
      const Value sums = node.inputs[side];
      const Value operand = node.inputs[1 - side];
      const auto input = function == fn::kMul ? kMatMulInteger.scales : kMatMulInteger.biases;
      const Node* product = product_lacking(sums, input);
      if (product == nullptr || !is_known(sums.dim(-1)) || !is_per_channel(operand, sums)) continue;
      Node fused = *product;
      fused.inputs.resize(input);
      const bool has_every_column = dim_product(operand.dims()) == sums.dim(-1);
      fused.inputs.push_back(has_every_column ? operand : expand(operand, constant(Ints{sums.dim(-1)})));
      return {emit_fused(std::move(fused), sums)};
    }
    return {};
  });
}

}  // namespace mote::convert
