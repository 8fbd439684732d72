#include "converter/passes/attention_pattern.h"

#include <algorithm>

#include "converter/builders/chain.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/reduction.h"
#include "converter/passes/matching.h"

namespace mote::convert {
namespace {

constexpr size_t kMostBiases = 3;

// Peels the steps off from the last to the first. It is copied where a choice may have to be undone.
struct Matcher {
  // Only the weights may be read from outside: as results, or by a view that is only a result.
  const Node* step_behind(Value x) {
    if (!x->ranked || x.rank() < 2) return nullptr;
    if (const Node* node = fusable(x); node != nullptr || found.softmax != nullptr || found.shown) return node;
    for (const Value result : *results) {
      const int64_t reads = std::ranges::count(*results, result);
      const Node* view = produced_by(result, kView);
      const bool is_view = view != nullptr && view->in(kView.x) == x && fusable(result, reads) != nullptr;
      if (result != x && !(is_view && result.type() == x.type() && result->ranked && result.rank() >= 2)) continue;
      if (is_view) views.push_back(view);
      found.shown = result;
      return fusable(x, is_view ? 2 : 1 + reads);
    }
    return nullptr;
  }

  const Node* past_views(Value x) {
    const Node* node = step_behind(x);
    for (; node != nullptr && node->is(kView); node = step_behind(node->in(kView.x))) views.push_back(node);
    return node;
  }

  AttentionPattern::Operand operand(Value value, const Node& step, Value scores) {
    has_wider_operand |= !value->ranked || !scores->ranked || value.rank() > scores.rank();
    return {value, step.outputs[0].rank()};
  }

  bool product(const Node* node) {
    if (node == nullptr || !node->is(kMatMul)) return false;
    found.queries = {node->in(kMatMul.a), node->outputs[0].rank()};
    found.keys = {node->in(kMatMul.b), node->outputs[0].rank()};
    return views.empty() || (!has_wider_operand && views_only_regroup((*plain)(node->outputs[0])));
  }

  bool scaling(const Node* node) {
    for (const bool divides : {false, true}) {
      const auto scaled =
          node != nullptr ? match_with_scalar(node->outputs[0], divides ? fn::kDiv : fn::kMul) : std::nullopt;
      if (!scaled || (divides && scaled->number_is_first)) continue;
      found.params.scale = scaled->number;
      found.params.divides = divides;
      return product(past_views(scaled->tensor));
    }
    return product(node);
  }

  bool selection(const Node* node) {
    if (node == nullptr || function_of(*node) != fn::kWhere || node->inputs.size() != 3) return scaling(node);
    const bool fills_where = float_scalar(node->inputs[1]).has_value();
    const Value fill = node->inputs[fills_where ? 1 : 2];
    const Value kept = node->inputs[fills_where ? 2 : 1];
    if (!float_scalar(fill) || !kept->ranked || fill.rank() > kept.rank()) return false;
    found.condition = operand(node->inputs[0], *node, kept);
    found.params.fills_where = fills_where;
    found.params.fill = *float_scalar(fill);
    return scaling(past_views(kept));
  }

  bool sum(const Node* node) {
    if (node == nullptr || function_of(*node) != fn::kAdd || node->inputs.size() != 2) return selection(node);
    for (size_t side = 0; side < 2 && found.biases.size() < kMostBiases; ++side) {
      Matcher attempt = *this;
      attempt.found.biases.push_back(attempt.operand(node->inputs[1 - side], *node, node->inputs[side]));
      if (!attempt.sum(attempt.past_views(node->inputs[side]))) continue;
      *this = std::move(attempt);
      return true;
    }
    return false;
  }

  // PyTorch turns the NaNs of a wholly masked row into zeros with Where(IsNaN(p), 0, p).
  const Node* past_repair(const Node* node) {
    if (node == nullptr || function_of(*node) != fn::kWhere || node->inputs.size() != 3) return node;
    const Value p = node->inputs[2];
    const Node* negation = fusable(node->inputs[0], fn::kNot);
    const Node* test = negation != nullptr ? fusable(negation->inputs[0], fn::kEqual) : nullptr;
    const std::optional<float> fill = float_scalar(node->inputs[1]);
    if (test == nullptr || test->inputs != Values{p, p} || fill != 0.0F || !same_dims(p, node->outputs[0]))
      return nullptr;
    found.params.clears_nan = true;
    return fusable(p, 3);
  }

  bool whole(const Node& last) {
    if (!last.is(kMatMul) || !last.outputs[0]->ranked) return false;
    const Node* node = past_repair(past_views(last.in(kMatMul.a)));
    if (node == nullptr || !node->is(kSoftmax) || node->outputs[0].type() != Type::kFloat32) return false;
    found.softmax = node;
    found.values = operand(last.in(kMatMul.b), last, last.in(kMatMul.a));
    return sum(past_views(node->in(kSoftmax.x)));
  }

  // Whether the views keep the matrices whole, and at most split the last batch axis in one way. The count of elements
  // settles that axis, so its symbols need not agree.
  bool views_only_regroup(const Dims& scores) {
    std::vector<Dims> frames = {scores};
    for (const Node* view : views) {
      const Dims& dims = frames.emplace_back((*plain)(view->outputs[0]));
      if (!std::equal(dims.end() - 2, dims.end(), scores.end() - 2)) return false;
    }
    const size_t rank = std::ranges::min(frames, {}, &Dims::size).size();
    for (const Dims& frame : frames) {
      if (rank < 3 || frame.size() > rank + 1) return false;
      if (!std::ranges::equal(std::span(frame).first(rank - 3), std::span(scores).first(rank - 3))) return false;
      if (frame.size() == rank) continue;
      if (frame.end()[-3] < 1 || (found.heads != 0 && found.heads != frame.end()[-3])) return false;
      found.heads = frame.end()[-3];
      found.merged_rank = static_cast<int64_t>(rank);
    }
    return true;
  }

  const Values* results;
  PlainSizes* plain;
  AttentionPattern found;
  std::vector<const Node*> views;
  // An operand has more axes than the scores that it meets.
  bool has_wider_operand = false;
};

}  // namespace

std::optional<AttentionPattern> match_attention(const Node& node, const Values& results, PlainSizes& plain) {
  Matcher matcher = {.results = &results, .plain = &plain};
  return matcher.whole(node) ? std::optional(std::move(matcher.found)) : std::nullopt;
}

}  // namespace mote::convert
