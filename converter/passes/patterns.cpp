// Recognises activations and normalisations that exporters spell out, and drops arithmetic that changes nothing.
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "converter/builders/chain.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

constexpr int kDeepestMatch = 8;

// As near as a constant written with five digits is.
bool is_near(double value, double expected) { return std::abs(value - expected) <= 2e-5 * std::abs(expected); }

// A number that can be moved through a product without making or hiding a special value.
bool is_ordinary(double number) { return std::abs(number) > 1e-9 && std::abs(number) < 1e9; }

// Coefficients from the constant term up.
using Cubic = std::array<double, 4>;

// `value` as a polynomial in x. Only positive coefficients are followed, so no infinity can have cancelled another.
std::optional<Cubic> as_cubic(Value value, Value x, int depth = 0) {
  if (value == x) return Cubic{0, 1, 0, 0};
  if (const std::optional<float> number = float_scalar(value)) {
    return *number > 0 && is_ordinary(*number) ? std::optional(Cubic{*number, 0, 0, 0}) : std::nullopt;
  }
  const FunctionId function = value->producer != nullptr ? function_of(*value->producer) : nullptr;
  if (depth == kDeepestMatch || (function != fn::kAdd && function != fn::kMul && function != fn::kDiv))
    return std::nullopt;
  const std::optional<Cubic> a = as_cubic(value->producer->inputs[0], x, depth + 1);
  std::optional<Cubic> b = a ? as_cubic(value->producer->inputs[1], x, depth + 1) : std::nullopt;
  if (!a || !b || (function == fn::kDiv && !float_scalar(value->producer->inputs[1]))) return std::nullopt;
  if (function == fn::kDiv) (*b)[0] = 1 / (*b)[0];
  Cubic result = {};
  for (size_t i = 0; i < result.size(); ++i) {
    if (function == fn::kAdd) result[i] = (*a)[i] + (*b)[i];
    for (size_t j = 0; j < result.size() && function != fn::kAdd; ++j) {
      if ((*a)[i] * (*b)[j] == 0) continue;
      if (i + j >= result.size()) return std::nullopt;
      result[i + j] += (*a)[i] * (*b)[j];
    }
  }
  return result;
}

bool is_linear(const std::optional<Cubic>& cubic) {
  return cubic && (*cubic)[1] != 0 && (*cubic)[2] == 0 && (*cubic)[3] == 0;
}

struct Product {
  double coefficient = 1;
  Values factors;
};

void collect_factors(Value value, Product& product, int depth) {
  const bool may_open = depth == 0 || (fusable(value) != nullptr && depth < kDeepestMatch);
  const std::optional<float> number = float_scalar(value);
  const std::optional<WithScalar> quotient = match_with_scalar(value, fn::kDiv);
  if (number && is_ordinary(*number)) {
    product.coefficient *= *number;
  } else if (may_open && produced_by(value, fn::kMul) != nullptr) {
    for (const Value factor : value->producer->inputs) collect_factors(factor, product, depth + 1);
  } else if (may_open && quotient && !quotient->number_is_first && is_ordinary(quotient->number)) {
    product.coefficient /= quotient->number;
    collect_factors(quotient->tensor, product, depth + 1);
  } else {
    product.factors.push_back(value);
  }
}

Value scaled(Value x, double factor) { return std::abs(factor - 1) < 2e-7 ? x : x * factor; }

// x * (1 + erf(...)) and x * (1 + tanh(...)) are twice a GELU.
Value match_gelu(Value x, Value gate, double coefficient) {
  const std::optional<WithScalar> sum = match_with_scalar(gate, fn::kAdd);
  const Node* curve = sum && sum->number == 1 ? sum->tensor->producer : nullptr;
  if (curve == nullptr || curve->inputs.size() != 1) return {};
  const std::optional<Cubic> argument = as_cubic(curve->inputs[0], x);
  if (!argument || (*argument)[0] != 0 || (*argument)[2] != 0) return {};
  if (function_of(*curve) == fn::kErf && is_linear(argument) && is_near((*argument)[1], 1 / std::numbers::sqrt2)) {
    return scaled(gelu(x), 2 * coefficient);
  }
  const double slope = std::sqrt(2 / std::numbers::pi);
  if (function_of(*curve) == fn::kTanh && is_near((*argument)[1], slope) && is_near((*argument)[3], slope * 0.044715)) {
    return scaled(gelu_tanh(x), 2 * coefficient);
  }
  return {};
}

// coefficient * x * gate, where the gate is a function of x.
Value match_gated(Value x, Value gate, double coefficient) {
  const FunctionId function = gate->producer != nullptr ? function_of(*gate->producer) : nullptr;
  if (function == fn::kAdd) return match_gelu(x, gate, coefficient);
  if (function != fn::kSigmoid && function != fn::kHardSigmoid && function != fn::kClamp) return {};
  const Operation& operation = gate->producer->program[0];
  const std::optional<Cubic> line = as_cubic(gate->producer->inputs[0], x);
  if (!line || !is_linear(line)) return {};
  const auto [offset, slope, square, cube] = *line;
  if (function == fn::kSigmoid && offset == 0) return scaled(swish(x, slope), coefficient);
  if (function == fn::kHardSigmoid && gate->producer->inputs[0] == x) {
    return scaled(hard_swish(x, operation.alpha, operation.beta), coefficient);
  }
  const double top = operation.beta;
  if (function == fn::kClamp && operation.alpha == 0 && top > 0 && is_ordinary(top)) {
    return scaled(hard_swish(x, slope / top, offset / top), coefficient * top);
  }
  return {};
}

Value match_activation(Value result) {
  Product product;
  collect_factors(result, product, 0);
  if (product.factors.empty() || product.factors.size() > 2 || !is_ordinary(product.coefficient)) return {};
  const Value first = product.factors.front();
  const Value last = product.factors.back();
  if (!same_dims(first, result) && !same_dims(last, result)) return {};
  if (product.factors.size() == 2) {
    const Value gated = match_gated(first, last, product.coefficient);
    return gated ? gated : match_gated(last, first, product.coefficient);
  }
  // The rest of a recognised activation's constants. Other products keep their rounding, on which a Floor may depend.
  const FunctionId function = first->producer != nullptr ? function_of(*first->producer) : nullptr;
  const bool is_activation = function == fn::kGelu || function == fn::kGeluTanh || function == fn::kHardSwish;
  const Values& operands = result->producer->inputs;
  return is_activation && operands[0] != first && operands[1] != first ? scaled(first, product.coefficient) : Value();
}

// The x of mean(x) along the last axis.
Value averaged(Value mean) {
  const Node* node = produced_by(mean, kReduce);
  const std::optional<ReduceFacts> facts = node != nullptr ? reduce_facts(*node) : std::nullopt;
  return facts && facts->reduction == Reduction::kMean && facts->axes == Ints{mean.rank() - 1} ? node->inputs[0]
                                                                                               : Value();
}

// x / deviation, where the deviation is sqrt(mean(x * x) + epsilon) and x may be y - mean(y).
Value match_normalization(Value x, Value deviation) {
  const Node* root = produced_by(deviation, fn::kSqrt);
  const std::optional<WithScalar> sum = root != nullptr ? match_with_scalar(root->inputs[0], fn::kAdd) : std::nullopt;
  const Value squares = sum ? averaged(sum->tensor) : Value();
  const Node* square = squares ? produced_by(squares, fn::kMul) : nullptr;
  if (!sum || square == nullptr || square->inputs != Values{x, x} || !is_ordinary(sum->number * 1e6)) return {};
  const Node* difference = produced_by(x, fn::kSub);
  const bool is_centred = difference != nullptr && averaged(difference->inputs[1]) == difference->inputs[0];
  return normalize(is_centred ? difference->inputs[0] : x, sum->number, is_centred);
}

Value match_division(const Node& node) {
  if (function_of(node) == fn::kDiv) return match_normalization(node.inputs[0], node.inputs[1]);
  for (const size_t side : {0, 1}) {
    const std::optional<WithScalar> reciprocal = match_with_scalar(node.inputs[side], fn::kDiv);
    if (!reciprocal || !reciprocal->number_is_first || reciprocal->number != 1) continue;
    if (const Value normalized = match_normalization(node.inputs[1 - side], reciprocal->tensor)) return normalized;
  }
  return {};
}

// An elementwise node broadcasts by itself.
Values drop_expands(Node& node) {
  const Value result = node.outputs[0];
  if (!result->ranked) return {};
  Values inputs = node.inputs;
  for (Value& input : inputs) {
    const Node* expansion = produced_by(input, kExpand);
    if (expansion == nullptr) continue;
    const Value expanded = std::exchange(input, expansion->inputs[0]);
    Dims dims;
    for (const Value other : inputs) dims = broadcast_dims(dims, other.dims());
    if (dims != result.dims()) input = expanded;
  }
  return inputs != node.inputs ? Values{emit_like(node, inputs, result.dims())} : Values{};
}

}  // namespace

void recognise_patterns(Graph& graph) {
  graph.rewrite([](Node& node) -> Values { return node.is(kElementwise) ? drop_expands(node) : Values{}; });
  graph.rewrite([](Node& node) -> Values {
    const FunctionId function = function_of(node);
    if (function != fn::kMul && function != fn::kDiv) return {};
    const Value result = node.outputs[0];
    if (result.type() != Type::kFloat32 || !result->ranked) return {};
    const std::optional<WithScalar> by = match_with_scalar(result, function);
    if (by && by->number == 1 && (function == fn::kMul || !by->number_is_first)) return {by->tensor};
    Value simpler = match_division(node);
    if (!simpler) simpler = match_activation(result);
    return simpler && simpler != result && same_dims(simpler, result) ? Values{simpler} : Values{};
  });
}

}  // namespace mote::convert
