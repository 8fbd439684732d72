// Joins elementwise nodes into programs, and puts those behind the kernels that feed them. Every operation still
// rounds as it did alone.
#include <algorithm>
#include <cmath>
#include <map>

#include "converter/builders/chain.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/sizes.h"
#include "converter/passes/expression.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "converter/passes/tracing.h"
#include "runtime/core/step.h"

namespace mote::convert {
namespace {

// Smaller constants are widened once, at load.
constexpr Dim kFewestElementsKeptNarrow = 4096;

Values emit_expression(const Node& node, const Expression& expression) {
  Node fused = node;
  fused.inputs = {expression.inputs()[0]};
  expression.install(fused, fused.inputs[0]);
  return emit_again(std::move(fused));
}

// Arithmetic with a float32 scalar becomes an operation with its number built in, which needs no register.
Values use_immediates(Node& node) {
  const FunctionId function = function_of(node);
  const std::optional<WithScalar> with =
      function == nullptr ? std::nullopt : match_with_scalar(node.outputs[0], function);
  if (!with || !std::isfinite(with->number)) return {};
  const auto [x, number, number_is_first] = *with;
  int exponent = 0;
  const bool is_power_of_two = std::abs(std::frexp(number, &exponent)) == 0.5F && std::abs(exponent) < 100;
  if (function == fn::kMul) return {affine(x, number, -0.0)};
  if (function == fn::kAdd) return {affine(x, 1, number)};
  if (function == fn::kSub) return {number_is_first ? affine(x, -1, number) : affine(x, 1, -number)};
  if (function == fn::kDiv && !number_is_first && is_power_of_two) return {affine(x, 1 / number, -0.0)};
  return {};
}

bool is_widening(Value value) {
  const Node* cast = value ? produced_by(value, fn::kCast) : nullptr;
  if (cast == nullptr || value.type() != Type::kFloat32 || !is_half(cast->inputs[0].type())) return false;
  return !value.is_static() || dim_product(value->dims) >= kFewestElementsKeptNarrow;
}

// Each reader widens a half tensor for itself, so that only the narrow one is stored.
Values absorb_widening(Node& node) {
  if (node.is(kElementwise)) {
    if (std::none_of(node.inputs.begin(), node.inputs.end(), is_widening)) return {};
    Expression expression(node);
    for (const Value input : expression.inputs()) {
      if (is_widening(input)) expression.compute_inline(input);
    }
    return emit_expression(node, expression);
  }
  if (!node.primitive->widens_input || node.widen != nullptr || !is_widening(node.inputs[0])) return {};
  Node reader = node;
  reader.widen = node.inputs[0]->producer->program[0].slot;
  reader.inputs[0] = node.inputs[0]->producer->inputs[0];
  return emit_again(std::move(reader));
}

// Whether computing `input` inside `result` would certainly repeat work.
bool is_broadcast(Value input, Value result) {
  if (!input->ranked || !result->ranked) return false;
  for (int64_t axis = -result.rank(); axis < 0; ++axis) {
    if (result.dim(axis) != 1 && (axis < -input.rank() || input.dim(axis) == 1)) return true;
  }
  return false;
}

Values fuse_chain(Node& node) {
  if (!node.is(kElementwise)) return {};
  const Value result = node.outputs[0];
  Expression expression(node);
  // How often the nodes joined so far read each value. A producer can join once they are its only readers.
  std::map<const ValueData*, uint32_t> reads;
  const auto count_reads = [&](const Node& joined) {
    for (const Value input : joined.inputs) ++reads[input.operator->()];
  };
  count_reads(node);
  bool changed = false;
  for (bool grew = true; grew; changed |= grew) {
    grew = false;
    for (const Value input : expression.inputs()) {
      const Node* producer = fusable(input, reads[input.operator->()]);
      if (producer == nullptr || !producer->is(kElementwise) || input.is_static() != result.is_static() ||
          is_broadcast(input, result)) {
        continue;
      }
      Expression larger = expression;
      larger.compute_inline(input);
      if (!larger.fits()) continue;
      expression = larger;
      count_reads(*producer);
      note_joining(*producer, result->dims, node.source_axes);
      grew = true;
    }
  }
  return changed ? emit_expression(node, expression) : Values{};
}

// A program on a view runs on what was viewed instead, where it can join that tensor's kernel.
Values hoist_above_view(Node& node) {
  if (!node.is(kElementwise)) return {};
  const Value result = node.outputs[0];
  const auto viewed = std::find_if(node.inputs.begin(), node.inputs.end(), [&](Value input) {
    return fusable(input, kView) != nullptr && same_dims(input, result);
  });
  if (viewed == node.inputs.end()) return {};
  const Node& view = *(*viewed)->producer;
  const Value source = view.inputs[0];
  if (fusable(source) == nullptr || !source->producer->primitive->takes_epilogue || !source->ranked ||
      source.rank() == 0 || source.type() != viewed->type()) {
    return {};
  }
  Values inputs;
  for (const Value input : node.inputs) {
    const bool is_along_channels =
        is_per_channel(input, result) && (input.rank() == 0 || input.dim(-1) == 1 || input.dim(-1) == source.dim(-1));
    if (input != *viewed && !is_along_channels && !same_dims(input, result)) return {};
    inputs.push_back(input == *viewed    ? source
                     : is_along_channels ? reshape(input, {-1})
                                         : view_as(input, source.dims()));
    if (!inputs.back()) return {};
  }
  Node hoisted = node;
  hoisted.source_axes = source->producer->source_axes;
  note_joining(node, source.dims(), hoisted.source_axes);
  note_own_view(source->producer->origin, view);
  Node same_view = view;
  same_view.outputs = {result};
  same_view.inputs[0] = emit_like(hoisted, inputs, source.dims());
  return emit_again(std::move(same_view));
}

Values fuse_epilogue(Node& node) {
  if (!node.is(kElementwise)) return {};
  const Value result = node.outputs[0];
  for (const Value input : node.inputs) {
    const Node* producer = fusable(input, std::ranges::count(node.inputs, input));
    if (producer == nullptr || !producer->primitive->takes_epilogue || !producer->program.empty() ||
        !same_dims(input, result) || input.is_static() != result.is_static() ||
        producer->inputs.size() + node.inputs.size() > kMaxOperands) {
      continue;
    }
    Node fused = *producer;
    Expression(node).install(fused, input);
    note_joining(node, result->dims, fused.source_axes);
    return {emit_fused(std::move(fused), result)};
  }
  return {};
}

}  // namespace

void absorb_casts(Graph& graph) { graph.rewrite(absorb_widening); }

void fuse_chains(Graph& graph) {
  graph.rewrite(fuse_chain);
  if (graph.rewrite(hoist_above_view)) graph.rewrite(fuse_chain);
}

void build_in_scalars(Graph& graph) { graph.rewrite(use_immediates); }

void fuse_epilogues(Graph& graph) { graph.rewrite(fuse_epilogue); }

}  // namespace mote::convert
