// Embeddings: a product with a one-hot vector picks a row, and what is done to every picked row can be done once to the
// table.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/builders/chain.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

bool counts_from_zero(Value value, Dim length) {
  if (!value.is_constant() || dim_product(value.dims()) != length) return false;
  Ints expected(static_cast<size_t>(length));
  std::iota(expected.begin(), expected.end(), 0);
  return value.array().to_ints() == expected;
}

// The integers [..., 1] of which `x` is the one-hot form.
Value one_hot_indices(Value x) {
  while (const Node* conversion = produced_by(x, fn::kCast)) {
    // Not every type holds both 0 and 1.
    if (x.type() != Type::kFloat32 && x.type() != Type::kInt32) return {};
    x = conversion->inputs[0];
  }
  const Node* comparison = produced_by(x, fn::kEqual);
  if (comparison == nullptr) return {};
  for (const size_t side : {0, 1}) {
    const Value indices = comparison->inputs[side];
    const Value classes = comparison->inputs[1 - side];
    const bool is_index = indices.type() == Type::kInt32 || indices.type() == Type::kInt64;
    if (is_index && indices.rank() == x.rank() && indices.dim(-1) == 1 && is_per_channel(classes, x) &&
        counts_from_zero(classes, x.dim(-1))) {
      return indices;
    }
  }
  return {};
}

Values replace_one_hot_product(const Node& dense) {
  const Value weights = dense.inputs[1];
  const Value bias = dense.inputs.size() > 2 ? dense.inputs[2] : Value();
  if (weights.rank() != 2 || !weights.is_constant() || (bias && !bias.is_constant())) return {};
  const Value column = one_hot_indices(dense.inputs[0]);
  // The product would spread any other weight over its column, as 0 * inf.
  if (!column || !all_finite(weights)) return {};

  // An index that matches no class picks a last row of zeros.
  const auto classes = static_cast<double>(weights.dim(0));
  const Value rows = concat({weights, folded(full(shape({1, weights.dim(1)}), Type::kFloat32, 0))}, 0);
  const Value table = folded(rows + (bias ? bias : scalar(Type::kFloat32, 0)));
  const Value indices = squeeze(column, {-1});
  return {gather(table, where(less(indices, 0), classes, minimum(indices, classes)))};
}

Values apply_to_table(const Node& node) {
  const Value result = node.outputs[0];
  Values inputs = node.inputs;
  Value rows;
  for (Value& input : inputs) {
    if (input.is_constant() && is_per_channel(input, result)) {
      input = reshape(input, {-1});
    } else if (!rows || input == rows) {
      rows = input;
    } else {
      return {};
    }
  }
  const Node* lookup = fusable(rows, std::ranges::count(inputs, rows));
  if (lookup == nullptr || !lookup->is(kGather) || axis_of(*lookup) != 0) return {};
  const Value table = lookup->inputs[0];
  if (!table.is_constant() || table.rank() != 2 || table->uses != 1 || table.type() != result.type() ||
      !same_dims(rows, result)) {
    return {};
  }
  std::replace(inputs.begin(), inputs.end(), rows, table);
  const Value changed = emit_like(node, inputs, table.dims());
  // Tracing could not name the node that made a special value here.
  if (!is_float(changed.type()) ||
      !std::ranges::all_of(changed.array().to_reals(), [](double x) { return std::isfinite(x); }))
    return {};
  Graph::active().origin = lookup->origin;
  return {gather(changed, lookup->inputs[1])};
}

}  // namespace

void simplify_lookups(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    if (node.is(kConv)) return replace_one_hot_product(node);
    return node.is(kElementwise) ? apply_to_table(node) : Values{};
  });
}

}  // namespace mote::convert
