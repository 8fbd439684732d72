// Moves the cast, scale and bias that follow an integer product into its kernel, which does all three in one sweep.
#include "converter/builders/chain.h"
#include "converter/builders/integer_product.h"
#include "converter/builders/movement.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

constexpr size_t kScaleInput = 4;
constexpr size_t kBiasInput = 5;

// The product behind `value`, if nothing else reads it and `input` is the next that it lacks.
const Node* product_lacking(Value value, size_t input) {
  if (input == kScaleInput) {
    const Node* conversion = produced_by(value, "cast");
    if (conversion == nullptr || value->uses != 1) return nullptr;
    value = conversion->inputs[0];
  }
  const Node* product = produced_by(value, kMatMulInteger);
  const bool fits =
      product != nullptr && value->uses == 1 && product->inputs.size() == input && product->program.empty();
  return fits && in_current_block(*product) ? product : nullptr;
}

}  // namespace

void fuse_integer_scales(Graph& graph) {
  graph.rewrite([&](Node& node) -> Values {
    const std::string_view function = function_of(node);
    if ((function != "mul" && function != "add") || node.outputs[0].type() != Type::kFloat32) return {};
    for (const size_t side : {0, 1}) {
      const Value sums = node.inputs[side];
      const Value operand = node.inputs[1 - side];
      const Node* product = product_lacking(sums, function == "mul" ? kScaleInput : kBiasInput);
      if (product == nullptr || !is_known(sums.dim(-1)) || !is_per_channel(operand, sums)) continue;
      Node fused = *product;
      const bool has_every_column = dim_product(operand.dims()) == sums.dim(-1);
      fused.inputs.push_back(has_every_column ? operand : expand(operand, constant(Ints{sums.dim(-1)})));
      graph.origin = product->origin;
      return {emit(std::move(fused), Type::kFloat32, sums.dims())};
    }
    return {};
  });
}

}  // namespace mote::convert
