// Splits a window that its kernel would run wastefully into two steps, or turns it so that it does not.
#include "converter/builders/col2im.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/packing.h"
#include "converter/builders/window.h"
#include "converter/convert.h"
#include "converter/passes/matching.h"
#include "converter/passes/passes.h"
#include "runtime/product/table.h"

namespace mote::convert {
namespace {

constexpr int64_t kMostOutputs = 3;
// Adding up the columns costs about as much as multiplying this many channels.
constexpr int64_t kFewestChannels = 12;
constexpr int64_t kLeastWidth = 8;

Window along(Window window, size_t axis) {
  for (size_t other = 0; other < window.kernel.size(); ++other) {
    if (other == axis) continue;
    window.kernel[other] = window.strides[other] = 1;
    window.pads_before[other] = window.pads_after[other] = 0;
  }
  return window;
}

// Rows first, so that the same one of two zeros wins.
Values separate_max_pool(const Node& node) {
  const auto [window, pooling] = pool_facts(node);
  if (pooling != Pooling::kMax || window.kernel.size() != 2 || !all_ones(window.dilations)) return {};
  if (taps_of(window) / 2 <= window.kernel[1] * window.strides[0] + window.kernel[0]) return {};
  return {pool(pool(node.inputs[0], {along(window, 1)}), {along(window, 0)})};
}

// Few outputs leave most of a panel idle. With a column for each tap they fill it, and col2im adds up the taps.
Values spread_taps(const Node& node) {
  const auto [window, groups] = conv_facts(node);
  const Value x = node.inputs[0];
  const Value weights = node.inputs[1];
  if (!weights.is_constant() || groups != 1 || window.padding != Window::Padding::kExplicit ||
      !all_ones(window.strides) || weights.dim(-2) < kFewestChannels || weights.dim(-1) < 1 ||
      weights.dim(-1) > kMostOutputs || taps_of(window) < static_cast<int64_t>(kPanelWidth) - 1) {
    return {};
  }
  // Columns much larger than the input cost more in memory traffic than they save.
  if (taps_of(window) * weights.dim(-1) > 2 * weights.dim(-2)) return {};
  // Padding is no longer multiplied, which only finite weights allow.
  if (!all_finite(weights)) return {};

  const size_t rank = window.kernel.size();
  Values sizes, crops;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t crop = span_of(window, axis) - 1 - window.pads_before[axis];
    sizes.push_back(size_along(x, static_cast<int64_t>(1 + axis)) + integer(window.pads_after[axis] - crop));
    crops.push_back(integer(crop));
  }
  const Value by_tap = flip(merge_axes(weights, 0, static_cast<int64_t>(rank)), 0);
  const Value matrix = merge_axes(transpose(by_tap, {1, 0, 2}), 1, 3);
  const Value y = col2im(project_pixels(x, matrix, 1), window, 1, sizes, crops);
  return {node.inputs.size() > 2 && node.inputs[2] ? y + node.inputs[2] : y};
}

// What is too thin even for that fills vectors with pixels instead, on an image that is channels-first.
Values on_planes(const Node& node) {
  const auto [window, groups] = conv_facts(node);
  const Value weights = node.in(kConv.weights);
  const Dim inputs = weights.dim(-2);
  const Dim outputs = weights.dim(-1);
  const Dim width = node.outputs[0].rank() > 2 ? node.outputs[0].dim(-2) : 0;
  if (window.kernel.empty() || !is_known(inputs) || !is_known(outputs) || inputs < 1 || inputs >= kFewestChannels ||
      outputs < 1 || outputs > kMostOutputs * groups || (is_depthwise(node) && groups > kMostOutputs) ||
      (is_known(width) && width < kLeastWidth)) {
    return {};
  }
  return {plane_conv(node)};
}

}  // namespace

void split_windows(Graph& graph) {
  // Both trade memory for time.
  if (graph.options.for_microcontroller) return;
  graph.rewrite([](Node& node) -> Values {
    if (node.is(kConv)) return spread_taps(node);
    return node.is(kPool) && node.outputs.size() == 1 ? separate_max_pool(node) : Values{};
  });
  if (graph.rewrite([](Node& node) { return node.is(kConv) ? on_planes(node) : Values{}; })) sink_transposes(graph);
}

}  // namespace mote::convert
