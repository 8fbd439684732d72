#include "converter/passes/matching.h"

#include <algorithm>

#include "converter/builders/chain.h"
#include "converter/graph/storage.h"

namespace mote::convert {

FunctionId function_of(const Node& node) {
  return node.is(kElementwise) && node.program.size() == 1 ? node.program[0].function() : nullptr;
}

std::optional<float> float_scalar(Value value) {
  if (value.type() != Type::kFloat32 || !value.is_constant() || value->bytes->size() != sizeof(float))
    return std::nullopt;
  return value.array().view<float>()[0];
}

std::optional<WithScalar> match_with_scalar(Value value, FunctionId function) {
  const Node* node = produced_by(value, function);
  if (node == nullptr || node->inputs.size() != 2) return std::nullopt;
  for (const size_t side : {1, 0}) {
    const std::optional<float> number = float_scalar(node->inputs[side]);
    if (number && same_dims(node->inputs[1 - side], value))
      return WithScalar{node->inputs[1 - side], *number, side == 0};
  }
  return std::nullopt;
}

bool same_dims(Value a, Value b) { return a->ranked && b->ranked && a.dims() == b.dims(); }

bool is_per_channel(Value operand, Value result) {
  if (!operand->ranked || !result->ranked || operand.rank() > result.rank()) return false;
  return operand.rank() == 0 ||
         ((operand.dim(-1) == 1 || operand.dim(-1) == result.dim(-1)) &&
          std::all_of(operand.dims().begin(), operand.dims().end() - 1, [](Dim dim) { return dim == 1; }));
}

bool in_current_block(const Node& node) {
  Graph::Storage& storage = Graph::active().storage();
  return storage.block_of[&node] == storage.current;
}

Value emit_like(const Node& node, Values inputs, const Dims& dims) {
  Node copy = node;
  copy.inputs = std::move(inputs);
  return emit(std::move(copy), node.outputs[0].type(), dims);
}

}  // namespace mote::convert
