// Runs softmax(a b) v, with a scale and masks in between, as one kernel, so that the scores are never stored whole.
#include <algorithm>
#include <map>

#include "converter/builders/chain.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/builders/sizes.h"
#include "converter/graph/params.h"
#include "converter/passes/attention_pattern.h"
#include "converter/passes/head_axes.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

// More steps than any spelling has between its two products.
constexpr int kLongestPattern = 12;

// The product of two activations that x is a few steps after, if any.
const Node* product_behind(Value x, int steps = kLongestPattern) {
  const Node* node = x->producer;
  if (node == nullptr || node->is(kMatMul)) return node;
  if (steps == 0 || !(node->is(kView) || node->is(kSoftmax) || node->is(kElementwise))) return nullptr;
  return product_behind(node->inputs[function_of(*node) == fn::kWhere && node->inputs.size() == 3 ? 2 : 0], steps - 1);
}

// Reading the shape of the scores would keep them from being fused away, and the product's operands have the same
// sizes.
Values read_shape_earlier(Node& node, PlainSizes& plain) {
  const Node* product = node.is(kShape) && node.in(kShape.x)->ranked ? product_behind(node.in(kShape.x)) : nullptr;
  if (product == nullptr) return {};
  Values sizes;
  for (const Dim dim : node.in(kShape.x).dims()) {
    Value size = size_from(dim, product->inputs);
    if (!size) size = size_from(plain(dim), product->inputs);
    if (!size) return {};
    sizes.push_back(size);
  }
  return sizes.empty() ? Values{} : Values{concat(sizes, 0)};
}

// The kernel's operands and results, in a batch that may have more axes than the graph's.
struct Fusion {
  // Splits the last batch axis of all that has this rank. False if something cannot be split.
  bool split(int64_t rank, Dim length) {
    if (rank < 3 || rank >= kMaxRank) return false;
    std::vector<AttentionPattern::Operand*> operands = {&pattern.queries, &pattern.keys, &pattern.values,
                                                        &pattern.condition};
    for (AttentionPattern::Operand& bias : pattern.biases) operands.push_back(&bias);
    for (AttentionPattern::Operand* operand : operands) {
      if (!operand->value || operand->rank != rank) continue;
      *operand = {heads->split(operand->value, length), rank + 1};
      if (!operand->value) return false;
    }
    for (ResultType& result : results) {
      if (std::ssize(result.dims) != rank) continue;
      const std::optional<Dims> dims = split_heads_axis(result.dims, length);
      if (!dims) return false;
      result.dims = *dims;
    }
    return true;
  }

  // A split that only saves work is made where the queries have the whole batch, and all steps have one rank.
  void try_split(Dim length) {
    const int64_t rank = pattern.queries.rank;
    const auto has_rank = [&](const AttentionPattern::Operand& operand) {
      return !operand.value || operand.rank == rank;
    };
    if (length == 0 || pattern.queries.value.rank() < 3 || pattern.queries.value.dim(-3) == 1) return;
    if (!has_rank(pattern.values) || !has_rank(pattern.condition) || !std::ranges::all_of(pattern.biases, has_rank))
      return;
    if (Fusion finer = *this; finer.split(rank, length)) *this = std::move(finer);
  }

  Values emit_kernel() const {
    const auto as_matrices = [](Value mask) {
      while (mask && mask.rank() < 2) mask = unsqueeze(mask, {0});
      return mask;
    };
    Value bias;
    for (const AttentionPattern::Operand& term : pattern.biases) bias = bias ? term.value + bias : term.value;
    const Value queries = pattern.queries.value;
    const InputsOf<kAttention> inputs = {.queries = queries,
                                         .keys = heads->unexpanded(pattern.keys.value, queries),
                                         .values = heads->unexpanded(pattern.values.value, queries),
                                         .condition = as_matrices(pattern.condition.value),
                                         .bias = as_matrices(bias)};
    // A row that is wholly masked is the likeliest source of a NaN, so a trace names the softmax.
    Graph::active().origin = pattern.softmax->origin;
    return emit(make_node(slot::attention_f32, inputs, pattern.params), results);
  }

  HeadAxes* heads;
  AttentionPattern pattern;
  std::vector<ResultType> results;
};

// A result of the kernel with the rank of `like` again, by merging the axes from `first` on.
Value merged_like(Value x, Value like, int64_t first) {
  return x.rank() == like.rank() ? x : merge_axes(x, first, first + 1 + x.rank() - like.rank());
}

// The kernel gives weights for each matrix of its result, so the values must not widen their batch. Where only a run
// can tell, it is checked there.
bool keeps_batch(const Node& product, const AttentionPattern& pattern, PlainSizes& plain) {
  const Value weights = product.in(kMatMul.a);
  const Value result = product.outputs[0];
  const Values operands = {pattern.queries.value, pattern.keys.value, pattern.values.value};
  if (weights.rank() != result.rank() || result.dim(-1) < 1) return false;
  for (int64_t axis = 0; axis + 2 < result.rank(); ++axis) {
    if (plain(weights.dim(axis)) == plain(result.dim(axis))) continue;
    const Value own = size_from(plain(weights.dim(axis)), operands);
    const Value whole = size_from(plain(result.dim(axis)), operands);
    if (is_known(weights.dim(axis)) || !own || !whole) return false;
    require(equal(own, whole), "the values have a larger batch than the queries and keys");
  }
  return true;
}

// Returns whether it fused any.
bool fuse_products(Graph& graph, HeadAxes& heads) {
  std::map<const Node*, const Block*> block_of;
  const auto list = [&](const Block& block) {
    for (const Node* node : block.nodes) block_of[node] = &block;
  };
  list(graph.main);
  graph.for_each_node([&](const Node& node) { std::ranges::for_each(node.blocks, list); });

  return graph.rewrite([&](Node& node) -> Values {
    if (!node.is(kMatMul)) return {};
    const std::optional<AttentionPattern> pattern = match_attention(node, block_of.at(&node)->results, heads.plain);
    if (!pattern) return {};
    const Value shown = pattern->shown;
    if (shown && !keeps_batch(node, *pattern, heads.plain)) return {};
    Fusion fusion = {&heads, *pattern, {{Type::kFloat32, heads.plain(node.outputs[0])}}};
    if (shown) fusion.results.push_back({Type::kFloat32, heads.plain(shown)});
    if (pattern->heads != 0 && !fusion.split(pattern->merged_rank, pattern->heads)) return {};
    if (pattern->heads == 0 && pattern->queries.rank == 3) fusion.try_split(heads.merged_heads(pattern->queries.value));
    fusion.try_split(heads.repeats_of(fusion.pattern.keys.value));

    const Values outputs = fusion.emit_kernel();
    if (shown) {
      // Only the block's results read it now, and they come after every node.
      shown->replacement = merged_like(outputs[1], shown, shown.rank() - 3).operator->();
      shown->replacement->uses += shown->uses;
    }
    return {merged_like(outputs[0], node.outputs[0], node.outputs[0].rank() - 3)};
  });
}

// Views that merge the axes of the kernel's result and part them again.
Values skip_views(Node& node, PlainSizes& plain) {
  if (!node.is(kView) || !node.outputs[0]->ranked) return {};
  const Node* earlier = produced_by(node.in(kView.x), kView);
  const Value x = earlier != nullptr ? earlier->in(kView.x) : Value();
  const bool is_same =
      produced_by(x, kAttention) != nullptr && x.type() == node.outputs[0].type() && plain(x) == plain(node.outputs[0]);
  return is_same ? Values{x} : Values{};
}

// For each axis of `merged`, the axes of `dims` that it is made of; empty unless the one is the other with axes merged.
std::vector<Ints> merged_axes(const Dims& dims, const Dims& merged) {
  std::vector<Ints> groups;
  const int64_t extra = std::ssize(dims) - std::ssize(merged);
  if (extra < 0 || (extra > 0 && merged.size() < 3)) return {};
  for (int64_t axis = 0; const Dim wanted : merged) {
    const int64_t count = std::ssize(groups) + 3 == std::ssize(merged) ? extra + 1 : 1;
    if (dim_product({dims.begin() + axis, dims.begin() + axis + count}) != wanted) return {};
    groups.emplace_back();
    while (std::ssize(groups.back()) < count) groups.back().push_back(axis++);
  }
  return groups;
}

// The kernel writes through the transpose that joins the heads again.
Values write_transposed(Node& node, PlainSizes& plain) {
  if (!node.is(kTranspose)) return {};
  Value x = node.in(kTranspose.x);
  while (const Node* view = fusable(x, kView)) x = view->in(kView.x);
  const Node* attention = fusable(x, kAttention);
  if (attention == nullptr || x.type() != node.outputs[0].type()) return {};
  const std::vector<Ints> groups = merged_axes(plain(x), plain(node.in(kTranspose.x)));
  auto params = unpack_params<fb::AttentionT>(*attention);
  if (groups.empty() || !params.result_axes.empty()) return {};
  Ints order;
  for (const int64_t axis : permutation_of(node)) order.insert(order.end(), groups[axis].begin(), groups[axis].end());
  if (order.back() != x.rank() - 1) return {};

  Node direct = *attention;
  direct.source_axes = inverse(order);
  params.result_axes.assign(direct.source_axes.begin(), direct.source_axes.end());
  direct.params = pack_params(params);
  Dims dims;
  for (const int64_t axis : order) dims.push_back(x.dim(axis));
  Graph::active().origin = attention->origin;
  const Value result = emit(std::move(direct), Type::kFloat32, dims);
  const int64_t merged = std::ranges::find(order, x.rank() - 3 - (x.rank() - node.outputs[0].rank())) - order.begin();
  return {merged_like(result, node.outputs[0], merged)};
}

}  // namespace

void fuse_attention(Graph& graph) {
  HeadAxes heads;
  graph.rewrite([&](Node& node) { return read_shape_earlier(node, heads.plain); });
  if (!fuse_products(graph, heads)) return;
  graph.rewrite([&](Node& node) { return skip_views(node, heads.plain); });
  graph.rewrite([&](Node& node) { return write_transposed(node, heads.plain); });
}

}  // namespace mote::convert
