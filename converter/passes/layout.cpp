// Chooses layouts by moving transposes towards the outputs. Every window operator is lowered between a transpose to
// channels-last and one back, so each transpose that moves on meets the next operator's, and the two cancel.
#include "converter/passes/layout.h"

#include <algorithm>

#include "converter/builders/chain.h"
#include "converter/builders/indexing.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/sizes.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

// A value that is `source` transposed.
struct Transposed {
  Value source;
  Ints permutation;

  // The axis of the source that an axis of the value is.
  int64_t source_axis(int64_t axis) const { return permutation[static_cast<size_t>(axis)]; }
};

// Weights are transposed once, at conversion or at load, and stay as they are.
std::optional<Transposed> as_transposed(Value value) {
  const Node* node = produced_by(value, kTranspose);
  if (node == nullptr || value.is_static()) return std::nullopt;
  return Transposed{node->inputs[0], permutation_of(*node)};
}

Dims permuted(const Dims& dims, const Ints& permutation) {
  Dims result;
  for (const int64_t axis : permutation) result.push_back(dims[static_cast<size_t>(axis)]);
  return result;
}

// Whether transposing moves no element, because only axes of length 1 change places.
bool moves_nothing(const Dims& dims, const Ints& permutation) {
  Ints long_axes = permutation;
  std::erase_if(long_axes, [&](int64_t axis) { return dims[static_cast<size_t>(axis)] == 1; });
  return std::is_sorted(long_axes.begin(), long_axes.end());
}

Dims with_rank(Dims dims, size_t rank) {
  dims.insert(dims.begin(), rank - dims.size(), 1);
  return dims;
}

// The operands as they were before a transpose by `permutation`, if no element has to move at run time to get them.
std::optional<Values> untransposed(const Values& operands, const Ints& permutation) {
  const Ints back = inverse(permutation);
  for (const Value operand : operands) {
    if (!operand->ranked || operand.dims().size() > back.size()) return std::nullopt;
    const std::optional<Transposed> own = as_transposed(operand);
    const bool is_free = operand.is_static() || (own && own->permutation == permutation);
    if (!is_free && !moves_nothing(with_rank(operand.dims(), back.size()), back)) return std::nullopt;
  }
  Values sources;
  for (const Value operand : operands) {
    const bool is_scalar = operand.rank() == 0;
    sources.push_back(is_scalar ? operand : transpose(view_as(operand, with_rank(operand.dims(), back.size())), back));
  }
  return sources;
}

// Transposes the result of a node that now runs before the transpose, and notes that for tracing.
Values transpose_after(Value result, const Node& node, const Ints& permutation) {
  if (result->producer != nullptr && result->producer->primitive == node.primitive && result->uses == 0) {
    const bool was_moved = node.source_axes.size() == permutation.size();
    result->producer->source_axes = was_moved ? permuted(permutation, node.source_axes) : permutation;
  }
  return {transpose(result, permutation)};
}

Values sink_through_many(Node& node) {
  const Value result = node.outputs[0];
  for (const Value input : node.inputs) {
    const std::optional<Transposed> moved = as_transposed(input);
    if (!moved || !result->ranked || input.rank() != result.rank()) continue;
    const std::optional<Values> sources = untransposed(node.inputs, moved->permutation);
    if (!sources) continue;
    const Value computed = node.is(kConcat)
                               ? concat(*sources, moved->source_axis(axis_of(node)))
                               : emit_like(node, *sources, permuted(result.dims(), inverse(moved->permutation)));
    return transpose_after(computed, node, moved->permutation);
  }
  return {};
}

Values sink_through_reduce(Node& node, const Transposed& moved) {
  std::optional<ReduceFacts> facts = reduce_facts(node);
  if (!facts) return {};
  for (int64_t& axis : facts->axes) axis = moved.source_axis(axis);
  return transpose_after(reduce(facts->reduction, moved.source, facts->axes), node, moved.permutation);
}

Values sink_through_slice(Node& node, const Transposed& moved) {
  const Value axes = node.in(kSlice.axes);
  if (!axes || !axes.is_constant()) return {};
  Ints source_axes = axes.array().to_ints();
  for (int64_t& axis : source_axes) axis = moved.source_axis(moved.source.axis(axis));
  const Values inputs = {moved.source, node.in(kSlice.starts), node.in(kSlice.ends), constant(source_axes),
                         node.in(kSlice.steps)};
  return {transpose(emit_like(node, inputs, permuted(node.outputs[0].dims(), inverse(moved.permutation))),
                    moved.permutation)};
}

Values sink_through_pad(Node& node, const Transposed& moved) {
  const Ints back = inverse(moved.permutation);
  Ints order = back;
  for (const int64_t axis : back) order.push_back(axis + std::ssize(back));
  Values inputs = node.inputs;
  inputs[0] = moved.source;
  inputs[1] = gather(inputs[1], constant(order));
  return {transpose(emit_like(node, inputs, permuted(node.outputs[0].dims(), back)), moved.permutation)};
}

Values sink_through_resample(Node& node, const Transposed& moved) {
  // Sampling a list of pixels is far quicker than sampling each plane, which would read every tap again.
  if (moved.source.rank() == 2 && resampled_axis(node) == 0) return {};
  const Value result = resample(moved.source, moved.source_axis(resampled_axis(node)), node.inputs[1], node.inputs[2]);
  return transpose_after(result, node, moved.permutation);
}

Values sink_through_gather(Node& node, const Transposed& moved) {
  const Value indices = node.inputs[1];
  if (!indices->ranked || indices.rank() > 1) return {};
  const int64_t axis = moved.source_axis(axis_of(node));
  Ints permutation = moved.permutation;
  if (indices.rank() == 0) {
    std::erase(permutation, axis);
    for (int64_t& other : permutation) other -= other > axis ? 1 : 0;
  }
  return {transpose(gather(moved.source, indices, axis), permutation)};
}

// Axes of a view's input and of its result that hold the same elements.
struct Regrouping {
  Ints source_axes;
  Ints result_axes;
};

// Ignores axes of length 1. Empty when the view's axes cannot be paired up, or a group is not contiguous in the source.
std::optional<std::vector<Regrouping>> regroup(const Transposed& moved, const Dims& result) {
  const Dims& source = moved.source.dims();
  Ints from = moved.permutation;
  std::erase_if(from, [&](int64_t axis) { return source[static_cast<size_t>(axis)] == 1; });
  Ints in_source_order = from;
  std::sort(in_source_order.begin(), in_source_order.end());
  std::vector<Regrouping> groups;
  auto next = from.begin();
  Dim taken = 1;
  Dim given = 1;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] == 1) continue;
    if (taken == given) {
      groups.emplace_back();
      taken = given = 1;
    }
    groups.back().result_axes.push_back(static_cast<int64_t>(axis));
    given = dim_product(given, result[axis]);
    for (; next != from.end() && !dim_quotient(taken, given); ++next) {
      groups.back().source_axes.push_back(*next);
      taken = dim_product(taken, source[static_cast<size_t>(*next)]);
    }
  }
  const auto is_contiguous = [&](const Regrouping& group) {
    return !group.source_axes.empty() &&
           std::search(in_source_order.begin(), in_source_order.end(), group.source_axes.begin(),
                       group.source_axes.end()) != in_source_order.end();
  };
  if (taken != given || next != from.end() || !std::all_of(groups.begin(), groups.end(), is_contiguous))
    return std::nullopt;
  std::sort(groups.begin(), groups.end(),
            [](const auto& a, const auto& b) { return a.source_axes[0] < b.source_axes[0]; });
  return groups;
}

// The order in which a view's axes lie in the source. Those of length 1 could go anywhere; they are put where they
// would be in a channels-last tensor, which is what the next window operator will ask for.
Ints order_in_source(const std::vector<Regrouping>& groups, const Dims& result) {
  Ints order;
  for (const Regrouping& group : groups) order.insert(order.end(), group.result_axes.begin(), group.result_axes.end());
  const auto rank = static_cast<int64_t>(result.size());
  Ints channels_last;
  for (int64_t axis = 0; axis < rank; ++axis) channels_last.push_back(axis == 0 ? 0 : axis + 1 < rank ? axis + 1 : 1);
  Ints long_axes = channels_last;
  std::erase_if(long_axes, [&](int64_t axis) { return result[static_cast<size_t>(axis)] == 1; });
  if (long_axes == order && !std::is_sorted(order.begin(), order.end())) return channels_last;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (result[static_cast<size_t>(axis)] == 1) order.insert(order.begin() + axis, axis);
  }
  return order;
}

Values sink_through_view(Node& node, const Transposed& moved) {
  const Value result = node.outputs[0];
  if (!result->ranked || result.type() != moved.source.type()) return {};
  const Value sunk = view_before_transpose(node.in(kView.x), result.dims());
  return sunk ? Values{sunk} : Values{};
}

// A dense layer on a flattened feature map takes it in any order, given its weights' rows in the same one.
Values absorb_into_dense(Node& node) {
  const Node* flatten = produced_by(node.inputs[0], kView);
  const Value weights = node.inputs[1];
  if (flatten == nullptr || weights.rank() != 2 || !weights.is_static() || !all_known(weights.dims())) return {};
  const std::optional<Transposed> moved = as_transposed(flatten->inputs[0]);
  if (!moved || moved->permutation[0] != 0 || flatten->inputs[0].type() != node.inputs[0].type()) return {};
  Dims rows = flatten->inputs[0].dims();
  rows[0] = 1;
  if (dim_product(rows) != weights.dim(0) || rows.size() >= 8) return {};
  Values inputs = node.inputs;
  if (!(inputs[0] = view_as(moved->source, node.inputs[0].dims()))) return {};
  rows.push_back(weights.dim(1));
  Ints order = inverse(moved->permutation);
  order.push_back(static_cast<int64_t>(order.size()));
  inputs[1] = view_as(transpose(view_as(weights, rows), order), weights.dims());
  return {emit_like(node, inputs, node.outputs[0].dims())};
}

}  // namespace

// Comes last, since the other passes follow transposes. A model whose transposes all go needs no strided copy.
void view_still_transposes(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    if (!node.is(kTranspose) || !node.outputs[0]->ranked || !all_known(node.outputs[0].dims())) return {};
    if (!moves_nothing(node.inputs[0].dims(), permutation_of(node))) return {};
    return {view_as(node.inputs[0], node.outputs[0].dims())};
  });
}

Value view_before_transpose(Value x, Dims dims) {
  const std::optional<Transposed> moved = as_transposed(x);
  if (!moved) return {};
  // A transpose that replaced another value has kept that one's symbols.
  for (Dim& dim : dims) {
    const int64_t axis = std::ranges::find(x.dims(), dim) - x.dims().begin();
    if (axis < x.rank()) dim = moved->source.dim(moved->source_axis(axis));
  }
  const std::optional<std::vector<Regrouping>> groups = regroup(*moved, dims);
  if (!groups) return {};
  const Ints order = order_in_source(*groups, dims);
  const Value view = view_as(moved->source, permuted(dims, order));
  return view ? transpose(view, inverse(order)) : Value();
}

void sink_transposes(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    if (node.is(kElementwise) || node.is(kConcat)) return sink_through_many(node);
    if (node.is(kConv)) return absorb_into_dense(node);
    const std::optional<Transposed> moved = node.inputs.empty() ? std::nullopt : as_transposed(node.inputs[0]);
    if (!moved) return {};
    if (node.is(kTranspose)) return {transpose(node.inputs[0], permutation_of(node))};
    if (node.is(kShape)) return {gather(shape_of(moved->source), constant(moved->permutation))};
    if (node.is(kReduce)) return sink_through_reduce(node, *moved);
    if (node.is(kSlice)) return sink_through_slice(node, *moved);
    if (node.is(kPad)) return sink_through_pad(node, *moved);
    if (node.is(kResample)) return sink_through_resample(node, *moved);
    if (node.is(kGather)) return sink_through_gather(node, *moved);
    if (node.is(kView)) return sink_through_view(node, *moved);
    return {};
  });
}

}  // namespace mote::convert
