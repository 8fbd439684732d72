// Removes the channels of int8 tensors that cannot affect a result: those that are the same integer for every possible
// input, which move into the next layer's bias, and those that only such channels read. Results stay bit for bit.
//
// Tensors that depthwise layers, pools, sums and the like join share their channels, and form a *bundle*. Full layers
// stand between bundles, and can lose both inputs and outputs. A bundle that anything else touches stays whole.
#include <algorithm>
#include <map>

#include "converter/builders/movement.h"
#include "converter/passes/channel_ranges.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

// Kernels take channels four at a time, so a few dead ones that fill a word cost less than a remainder would.
constexpr size_t kChannelMultiple = 4;

using Channels = std::vector<size_t>;

struct Bundle {
  // The one that this has joined, if any.
  Bundle* parent = nullptr;
  std::vector<bool> is_live;
  // The full layers that give its tensors.
  std::vector<const Node*> sources;
  bool must_stay_whole = false;
};

bool is_layer(const Node& node) { return node.is(kInt8Layer) && channels_of(node.in(kInt8Layer.x)) != 0; }

// The filter without the weights that meet constants, or with none at all if its result is itself constant.
void fold_constants(Int8Filter& filter, std::span<const Interval> channels, bool is_constant) {
  if (is_constant) {
    filter.bias = sums_of(filter, channels).low;
    std::ranges::fill(filter.weights, 0);
  }
  for (size_t at = 0; int16_t& weight : filter.weights) {
    const Interval& x = channels[at++ % channels.size()];
    if (x.is_constant()) filter.bias += std::exchange(weight, 0) * x.low;
  }
}

class Pruner {
 public:
  explicit Pruner(Graph& graph) {
    graph.for_each_node([&](const Node& node) { add(node); });
    for (const auto& [value, reads] : reads_) {
      if (reads != value->uses) bundle_of(value).must_stay_whole = true;
    }
    for (const Node* node : full_layers_) bundle_of(node->outputs[0].operator->()).sources.push_back(node);
    find_live_channels();
  }

  bool removes_any() {
    return std::ranges::any_of(
        reads_, [&](const auto& entry) { return std::ssize(kept(entry.first)) < entry.first->dims.back(); });
  }

  // Even a layer that loses nothing takes its folded form, since the dead channels that stay may hold anything.
  Values rewrite(const Node& node) {
    const auto found = tensors_.find(&node);
    if (found == tensors_.end()) return {};
    const auto [x, y] = found->second;
    const Channels inputs = kept(x);
    const Channels outputs = kept(y);
    Dims dims = y->dims;
    dims.back() = std::ssize(outputs);
    if (node.is(kInt8Layer))
      return {emit_int8_layer(node.in(0), pruned(layers_.at(&node), x->dims.back(), inputs, outputs), dims)};
    if (dims == y->dims) return {};
    if (!node.is(kView)) return {emit_like(node, node.inputs, dims)};
    Ints sizes = dims;
    std::ranges::replace_if(sizes, std::not_fn(is_known), -1);
    return {reshape(node.in(kView.x), constant(sizes))};
  }

 private:
  Bundle& bundle_of(const ValueData* value) {
    const auto [entry, is_new] = bundles_.try_emplace(value);
    Bundle* bundle = &entry->second;
    if (is_new) bundle->is_live.resize(value->dims.back());
    while (bundle->parent != nullptr) bundle = bundle->parent;
    return *bundle;
  }

  void add(const Node& node) {
    ranges_.add(node);
    size_t joined = channelwise_inputs(node);
    if (is_layer(node)) {
      Int8Layer layer = int8_layer_of(node);
      const int64_t groups = layer.params.groups;
      joined = groups > 1 && groups == node.in(0).dim(-1) && groups == std::ssize(layer.filters) ? 1 : 0;
      if (groups > 1 && joined == 0) return;
      if (groups == 1) full_layers_.push_back(&node);
      const Intervals inputs = ranges_.under(node);
      const Intervals outputs = ranges_.of(node.outputs[0]);
      for (size_t output = 0; output < outputs.size(); ++output) {
        fold_constants(layer.filters[output], group_of(layer, output, inputs), outputs[output].is_constant());
      }
      layers_[&node] = std::move(layer);
    } else if (joined == 0) {
      return;
    }
    const ValueData* result = node.outputs[0].operator->();
    tensors_[&node] = {node.in(0).operator->(), result};
    for (size_t index = 0; index < std::max<size_t>(joined, 1); ++index) {
      const ValueData* input = node.in(index).operator->();
      Bundle& theirs = bundle_of(input);
      theirs.must_stay_whole |= !tensors_.contains(input->producer);
      ++reads_[input];
      if (Bundle& own = bundle_of(result); joined != 0 && &own != &theirs) {
        theirs.must_stay_whole |= own.must_stay_whole;
        own.parent = &theirs;
      }
    }
    reads_.try_emplace(result, 0);
  }

  // Backwards from the bundles that stay whole: a live channel keeps those that its filters still have weights for.
  void find_live_channels() {
    std::vector<std::pair<Bundle*, size_t>> pending;
    const auto keep = [&](Bundle& bundle, size_t channel) {
      if (!bundle.is_live[channel]) pending.emplace_back(&bundle, channel);
      bundle.is_live[channel] = true;
    };
    for (auto& [value, bundle] : bundles_) {
      if (bundle.parent != nullptr || !bundle.must_stay_whole) continue;
      for (size_t channel = 0; channel < bundle.is_live.size(); ++channel) keep(bundle, channel);
    }
    while (!pending.empty()) {
      const auto [bundle, channel] = pending.back();
      pending.pop_back();
      for (const Node* source : bundle->sources) {
        Bundle& inputs = bundle_of(tensors_[source].first);
        for (size_t at = 0; const int16_t weight : layers_[source].filters[channel].weights) {
          if (weight != 0) keep(inputs, at % inputs.is_live.size());
          ++at;
        }
      }
    }
  }

  // The live channels, and the first few dead ones to round their number up.
  Channels kept(const ValueData* value) {
    const std::vector<bool>& is_live = bundle_of(value).is_live;
    const auto live = static_cast<size_t>(std::ranges::count(is_live, true));
    size_t spare = round_up(std::max<size_t>(live, 1), kChannelMultiple) - live;
    Channels channels;
    for (size_t channel = 0; channel < is_live.size(); ++channel) {
      if (!is_live[channel] && spare == 0) continue;
      spare -= is_live[channel] ? 0 : 1;
      channels.push_back(channel);
    }
    return channels;
  }

  static Int8Layer pruned(const Int8Layer& whole, size_t channels, const Channels& inputs, const Channels& outputs) {
    Int8Layer layer = {.params = whole.params};
    const bool is_depthwise = whole.params.groups > 1;
    if (is_depthwise) layer.params.groups = static_cast<int32_t>(outputs.size());
    for (const size_t output : outputs) {
      Int8Filter& filter = layer.filters.emplace_back(whole.filters[output]);
      if (is_depthwise) continue;
      const std::vector<int16_t> weights = std::exchange(filter.weights, {});
      for (size_t tap = 0; tap < weights.size(); tap += channels) {
        for (const size_t input : inputs) filter.weights.push_back(weights[tap + input]);
      }
    }
    return layer;
  }

  ChannelRanges ranges_;
  std::map<const ValueData*, Bundle> bundles_;
  // For each node that can lose channels: its first input and its result, as they were.
  std::map<const Node*, std::pair<const ValueData*, const ValueData*>> tensors_;
  // How often those nodes read each tensor.
  std::map<const ValueData*, uint32_t> reads_;
  // With their constants folded.
  std::map<const Node*, Int8Layer> layers_;
  std::vector<const Node*> full_layers_;
};

}  // namespace

void remove_dead_channels(Graph& graph) {
  Pruner pruner(graph);
  if (pruner.removes_any()) graph.rewrite([&](Node& node) { return pruner.rewrite(node); });
}

}  // namespace mote::convert
