#include "converter/bands/choice.h"

#include <algorithm>
#include <set>

#include "converter/graph/evaluate.h"
#include "runtime/core/step.h"

namespace mote::convert {
namespace {

// Longer chains hold as many rows as they save, and more bands make the file large.
constexpr size_t kLongestChain = 32;
constexpr int64_t kMostBands = 128;

// Those that give the last layer bands of equal height, and then finer ones for the layers before it.
std::set<int64_t> band_counts(int64_t last_rows, int64_t most_rows) {
  std::set<int64_t> counts;
  for (int64_t count = 2; count <= std::min(last_rows, kMostBands); count += ceil_div<int64_t>(count, 3)) {
    counts.insert(ceil_div(last_rows, ceil_div(last_rows, count)));
  }
  for (int64_t count = last_rows; count <= std::min(most_rows, kMostBands); count *= 2) counts.insert(count);
  return counts;
}

}  // namespace

BandChoice::BandChoice(Nodes nodes, const Values& kept, const Values& weightless, bool frugal, bool reuses_inputs)
    : nodes_(std::move(nodes)), frugal_(frugal), reuses_inputs_(reuses_inputs), layers_(nodes_.size()) {
  for (size_t at = 0; at < nodes_.size(); ++at) {
    for (const Value input : nodes_[at]->inputs) {
      if (input) life_of(input).last = at;
    }
    for (const Value output : nodes_[at]->outputs) life_of(output).first = at + 1;
  }
  for (const Value value : kept) life_of(value).last = nodes_.size();
  for (const Value value : weightless) life_of(value).bytes = 0;

  std::unordered_map<const ValueData*, std::optional<int>> wanted_axes;
  for (size_t at = nodes_.size(); at-- > 0;) {
    const Node& node = *nodes_[at];
    layers_[at] = RowLayer::of(node, wanted_axes[node.outputs[0].operator->()]);
    for (size_t input = 0; layers_[at] && input < node.inputs.size(); ++input) {
      const int axis = layers_[at]->input_axis(input);
      if (axis != RowLayer::kWhole) wanted_axes[node.inputs[input].operator->()] = axis;
    }
  }
  for (size_t at = 0; at < nodes_.size(); ++at) wholes_.push_back(estimate_whole(at));
}

BandChoice::Life& BandChoice::life_of(Value value) {
  const auto [entry, is_new] = life_numbers_.try_emplace(value.operator->(), lives_.size());
  if (is_new) lives_.push_back({value, value.is_constant() ? 0 : bytes_in(value)});
  return lives_[entry->second];
}

uint64_t BandChoice::bytes_across(size_t begin, size_t end) const {
  uint64_t bytes = 0;
  for (const Life& life : lives_) bytes += life.first <= begin && life.last >= end ? life.bytes : 0;
  return bytes;
}

Estimate BandChoice::estimate_whole(size_t at) {
  const Node& node = *nodes_[at];
  const Needs needs = needs_of(node, frugal_);
  uint64_t added = 0;
  for (const Value output : node.outputs) added += life_of(output).bytes;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    if (!node.inputs[index]) continue;
    const Life& input = life_of(node.inputs[index]);
    const bool fits = input.bytes == added ||
                      (frugal_ && input.bytes > added && node.primitive->overwrites == Overwrites::kLargerFirst);
    if (input.last == at && fits && (needs.is_view || (needs.in_place >> index & 1) != 0)) added = 0;
  }
  return {.peak = bytes_across(at, at) + added + needs.scratch_bytes, .steps = 1};
}

std::optional<BandedChain> BandChoice::chain_of(size_t begin, size_t end) {
  const auto scratch = [this](const RowLayer& layer, int64_t rows) {
    const auto [entry, is_new] = scratch_.try_emplace({&layer, rows});
    if (!is_new) return entry->second;
    Values inputs = layer.node().inputs;
    for (size_t input = 0; input < inputs.size(); ++input) {
      const int axis = layer.input_axis(input);
      if (axis != RowLayer::kWhole)
        inputs[input] = band_like(inputs[input], axis, layer.source(input, {0, rows}).size());
    }
    return entry->second = needs_of(layer.band({0, rows}, inputs), frugal_).scratch_bytes;
  };
  return BandedChain::of(std::span(layers_).subspan(begin, end - begin),
                         {.is_needed_later = [this, end](Value value) { return life_of(value).last >= end; },
                          .weigh = [this](Value value) { return life_of(value).bytes; },
                          .scratch = scratch,
                          .reuses_inputs = reuses_inputs_});
}

const std::vector<BandChoice::Piece>& BandChoice::ways(size_t begin, size_t end) {
  const auto [entry, is_new] = ways_.try_emplace({begin, end});
  std::optional<BandedChain> chain = is_new ? chain_of(begin, end) : std::nullopt;
  if (!chain) return entry->second;
  int64_t most_rows = 0;
  for (size_t at = begin; at < end; ++at) most_rows = std::max(most_rows, layers_[at]->rows());
  const uint64_t passing = bytes_across(begin, end);
  for (const int64_t bands : band_counts(layers_[end - 1]->rows(), most_rows)) {
    const Estimate estimate = chain->run(bands);
    entry->second.push_back({begin, end, bands, {passing + estimate.peak, estimate.cost, estimate.steps}});
  }
  return entry->second;
}

std::optional<BandChoice::Plan> BandChoice::cheapest(uint64_t budget) {
  // For the nodes before each place: the cheapest way, and its last piece.
  std::vector<std::optional<std::pair<Estimate, Piece>>> best(nodes_.size() + 1);
  best[0].emplace();
  const auto offer = [&](const Piece& piece) {
    const Estimate& before = best[piece.begin]->first;
    const Estimate total = {std::max(before.peak, piece.estimate.peak), before.cost + piece.estimate.cost,
                            before.steps + piece.estimate.steps};
    if (total.peak <= budget && (!best[piece.end] || total.cost < best[piece.end]->first.cost))
      best[piece.end] = {total, piece};
  };
  for (size_t begin = 0; begin < nodes_.size(); ++begin) {
    if (!best[begin]) continue;
    offer({begin, begin + 1, 1, wholes_[begin]});
    bool is_too_large = false;
    for (size_t last = begin; last < std::min(nodes_.size(), begin + kLongestChain) && layers_[last]; ++last) {
      is_too_large |= wholes_[last].peak > budget;
      if (is_too_large) std::ranges::for_each(ways(begin, last + 1), offer);
    }
  }
  if (!best.back()) return {};
  Plan plan = {.estimate = best.back()->first};
  for (size_t end = nodes_.size(); end > 0; end = best[end]->second.begin) plan.pieces.push_back(best[end]->second);
  std::ranges::reverse(plan.pieces);
  return plan;
}

std::deque<Node> BandChoice::nodes_of(const Plan& plan) {
  std::deque<Node> nodes;
  for (const Piece& piece : plan.pieces) {
    if (piece.bands == 1) {
      nodes.push_back(*nodes_[piece.begin]);
    } else {
      chain_of(piece.begin, piece.end)->run(piece.bands, &nodes);
    }
  }
  return nodes;
}

Values BandChoice::obstacles(const Plan& plan) const {
  if (plan.pieces.empty()) return {};
  const Piece& worst =
      *std::ranges::max_element(plan.pieces, {}, [](const Piece& piece) { return piece.estimate.peak; });
  Values values;
  for (const Life& life : lives_) {
    const auto crosses = [&](size_t place) { return life.first <= place && life.last >= place; };
    if (life.bytes != 0 && (crosses(worst.begin) || crosses(worst.end))) values.push_back(life.value);
  }
  return values;
}

}  // namespace mote::convert
