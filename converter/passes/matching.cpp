#include "converter/passes/matching.h"

#include <algorithm>
#include <cmath>

#include "converter/builders/chain.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/graph/storage.h"

namespace mote::convert {

const Node* fusable(Value value, int64_t reads) {
  const Node* node = value ? value->producer : nullptr;
  if (node == nullptr || value->uses != reads || node->outputs.size() != 1) return nullptr;
  if (!node->program.empty() && !node->is(kElementwise)) return nullptr;
  Graph::Storage& storage = Graph::active().storage();
  return storage.block_of[node] == storage.current ? node : nullptr;
}

const Node* fusable(Value value, const Contract& contract) {
  return produced_by(value, contract) != nullptr ? fusable(value) : nullptr;
}

const Node* fusable(Value value, FunctionId function) {
  return produced_by(value, function) != nullptr ? fusable(value) : nullptr;
}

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

bool all_finite(Value value) {
  return std::ranges::all_of(value.array().view<float>(), [](float element) { return std::isfinite(element); });
}

bool only_moves(const Node& node) {
  return node.is(kView) || node.is(kTranspose) || node.is(kSlice) || node.is(kExpand) || node.is(kGather);
}

bool is_max_pool(const Node& node) { return node.is(kPool) && pool_facts(node).pooling == Pooling::kMax; }

Value emit_like(const Node& node, Values inputs, const Dims& dims) {
  Node copy = node;
  copy.inputs = std::move(inputs);
  return emit(std::move(copy), node.outputs[0].type(), dims);
}

Values emit_again(Node changed) {
  std::vector<ResultType> results;
  for (const Value output : changed.outputs) results.push_back({output.type(), output->dims, output->ranked});
  return emit(std::move(changed), results);
}

Value emit_fused(Node changed, Value result) {
  Graph::active().origin = changed.origin;
  changed.outputs = {result};
  return emit_again(std::move(changed))[0];
}

}  // namespace mote::convert
