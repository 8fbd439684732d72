#include "converter/builders/chain.h"

#include <algorithm>
#include <numeric>

#include "converter/builders/ranks.h"
#include "converter/graph/graph.h"
#include "converter/graph/symbols.h"

namespace mote::convert {

namespace {

bool is_size(Dim dim) { return is_known(dim) || is_symbol(dim); }

Dim combine_sizes(FunctionId function, Dim a, Dim b) {
  if (!is_size(a) || !is_size(b)) return kAnyInteger;
  if (function == fn::kAdd) return dim_sum(a, b);
  if (function == fn::kMul) return dim_product(a, b);
  if (function == fn::kDiv) return dim_quotient(a, b).value_or(kAnyInteger);
  return kAnyInteger;
}

// Follows casts and arithmetic on sizes, so that a later Reshape knows its dimensions.
Value track_sizes(Value result, FunctionId function, const Values& operands) {
  const std::optional<Dims> a = sizes_of(operands[0]);
  const std::optional<Dims> b = sizes_of(operands.back());
  std::optional<Dims> sizes = sizes_of(result);
  if (result.is_constant() || !sizes || !a || !b || operands.size() > 2) return result;
  for (size_t index = 0; index < sizes->size(); ++index) {
    const Dim left = (*a)[index % a->size()];
    const bool survives_cast = is_symbol(left) || left == static_cast<int32_t>(left);
    (*sizes)[index] =
        function == fn::kCast && survives_cast ? left : combine_sizes(function, left, (*b)[index % b->size()]);
  }
  return with_sizes(result, *sizes);
}

// Exporters turn a -1 in a shape into something else with Where(Equal(shape, -1), ...), and a size is never negative.
Value compare_sizes(const Values& operands, const Dims& dims) {
  const std::optional<Dims> a = sizes_of(operands[0]);
  const std::optional<Dims> b = sizes_of(operands[1]);
  if (!a || !b || a->empty() || b->empty()) return {};
  Bytes equal;
  for (size_t index = 0; index < std::max(a->size(), b->size()); ++index) {
    const Dim left = (*a)[index % a->size()];
    const Dim right = (*b)[index % b->size()];
    const bool might_be_equal = is_size(left) && is_size(right) && (is_symbol(left) || is_symbol(right));
    if (left == kAnyInteger || right == kAnyInteger || (left != right && might_be_equal)) return {};
    equal.push_back(left == right ? 1 : 0);
  }
  return constant(Array::of_bytes(Type::kBool, dims, equal));
}

Value choose_sizes(Value result, const Values& operands) {
  std::optional<Dims> sizes = sizes_of(result);
  const std::optional<Dims> choices[] = {sizes_of(operands[2]), sizes_of(operands[1])};
  if (!sizes || !choices[0] || !choices[1] || !operands[0].is_constant()) return result;
  const Ints conditions = operands[0].array().to_ints();
  for (size_t index = 0; index < sizes->size(); ++index) {
    const Dims& chosen = *choices[conditions[index % conditions.size()] != 0 ? 1 : 0];
    (*sizes)[index] = chosen[index % chosen.size()];
  }
  return with_sizes(result, *sizes);
}

}  // namespace

Value apply(Operation operation, const Values& operands) {
  if (operation.slot == nullptr)
    unsupported("the runtime has no such function from ", operands.back().type(), " to ", operation.type);
  const ResultType result = one_of(operation.type, broadcast_shapes(operands));
  operation.operands.resize(operands.size());
  std::iota(operation.operands.begin(), operation.operands.end(), 0);
  const FunctionId function = operation.function();
  if (function == fn::kEqual) {
    if (const Value known = compare_sizes(operands, result.dims)) return known;
  }
  operation.origin = Graph::active().origin;
  Node node{.primitive = &kElementwise, .kernel = &slot::elementwise, .inputs = operands};
  node.program = {std::move(operation)};
  node.program_inputs = static_cast<int>(operands.size()) - 1;
  const Value value = emit(std::move(node), {result})[0];
  return function == fn::kWhere ? choose_sizes(value, operands) : track_sizes(value, function, operands);
}

Node* produced_by(Value value, FunctionId function) {
  Node* node = produced_by(value, kElementwise);
  return node != nullptr && node->program.size() == 1 && node->program[0].function() == function ? node : nullptr;
}

}  // namespace mote::convert
