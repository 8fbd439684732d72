// Recognises softmax(a b) v, with a scale and masks in between, so that the scores are never stored whole.
#include "converter/builders/chain.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/graph/params.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "format/linear_generated.h"

namespace mote::convert {
namespace {

// The scores' operations, which are peeled off from the last to the first.
struct Scores {
  const Node* product = nullptr;
  Value condition;
  Value bias;
  fb::AttentionT params;
};

bool match_product(Value x, Scores& scores) {
  for (const bool divides : {false, true}) {
    const std::optional<WithScalar> scaled = match_with_scalar(x, divides ? fn::kDiv : fn::kMul);
    if (!scaled || fusable(x) == nullptr || (divides && scaled->number_is_first)) continue;
    scores.params.scale = scaled->number;
    scores.params.divides = divides;
    x = scaled->tensor;
    break;
  }
  scores.product = fusable(x, kMatMul);
  return scores.product != nullptr;
}

bool match_selection(Value x, Scores& scores) {
  const Node* selection = fusable(x, fn::kWhere);
  if (selection == nullptr || selection->inputs.size() != 3) return match_product(x, scores);
  const bool fills_where = float_scalar(selection->inputs[1]).has_value();
  const Value fill = selection->inputs[fills_where ? 1 : 2];
  const Value kept = selection->inputs[fills_where ? 2 : 1];
  if (!float_scalar(fill) || !kept->ranked || fill.rank() > kept.rank()) return false;
  scores.condition = selection->inputs[0];
  scores.params.fills_where = fills_where;
  scores.params.fill = *float_scalar(fill);
  return match_product(kept, scores);
}

std::optional<Scores> match_scores(Value x) {
  const Node* sum = fusable(x, fn::kAdd);
  if (sum == nullptr || sum->inputs.size() != 2) {
    Scores scores;
    return match_selection(x, scores) ? std::optional(scores) : std::nullopt;
  }
  for (const size_t side : {0, 1}) {
    Scores scores{.bias = sum->inputs[1 - side]};
    if (match_selection(sum->inputs[side], scores)) return scores;
  }
  return std::nullopt;
}

Value as_matrices(Value mask) {
  while (mask && mask.rank() < 2) mask = unsqueeze(mask, {0});
  return mask;
}

Values fuse_products(Node& node) {
  const Node* softmax = node.is(kMatMul) ? fusable(node.inputs[0], kSoftmax) : nullptr;
  if (softmax == nullptr || !node.inputs[0]->ranked) return {};
  const auto second = unpack_params<fb::MatMulT>(node);
  std::optional<Scores> scores = match_scores(softmax->inputs[0]);
  if (!scores || !second.a_axes.empty()) return {};
  const auto first = unpack_params<fb::MatMulT>(*scores->product);
  scores->params.query_axes = first.a_axes;
  scores->params.key_axes = first.b_axes;
  scores->params.value_axes = second.b_axes;
  // A row that is wholly masked is the likeliest source of a NaN, so a trace names the softmax.
  Graph::active().origin = softmax->origin;
  const InputsOf<kAttention> inputs = {.queries = scores->product->in(kMatMul.a),
                                       .keys = scores->product->in(kMatMul.b),
                                       .values = node.in(kMatMul.b),
                                       .condition = as_matrices(scores->condition),
                                       .bias = as_matrices(scores->bias)};
  return {emit(make_node(slot::attention_f32, inputs, scores->params), Type::kFloat32, node.outputs[0].dims())};
}

// The transpose that joins the heads again.
Values write_transposed(Node& node) {
  const Node* attention = node.is(kTranspose) ? fusable(node.inputs[0], kAttention) : nullptr;
  if (attention == nullptr) return {};
  auto params = unpack_params<fb::AttentionT>(*attention);
  const Ints axes = inverse(permutation_of(node));
  if (!params.result_axes.empty() || axes.back() != std::ssize(axes) - 1) return {};
  params.result_axes.assign(axes.begin(), axes.end());
  Node direct = *attention;
  direct.params = pack_params(params);
  direct.source_axes = axes;
  return {emit_fused(std::move(direct), node.outputs[0])};
}

}  // namespace

void fuse_attention(Graph& graph) {
  if (graph.rewrite(fuse_products)) graph.rewrite(write_transposed);
}

}  // namespace mote::convert
