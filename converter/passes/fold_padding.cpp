// Turns a zero Pad in front of a convolution or a mean pool into the window's own padding. A maximum pool keeps its
// Pad, since it ignores its own padding and would not ignore zeros.
#include "converter/builders/indexing.h"
#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

// Adds to `window` the zeros that `x` was padded with, and returns what was padded; empty if that cannot be done.
Value absorb_zeros(Value x, Window& window) {
  // At a model's input, the Pad comes before the transpose to channels-last.
  const Node* reorder = produced_by(x, kTranspose);
  const Node* pad = produced_by(reorder != nullptr ? reorder->inputs[0] : x, kPad);
  if (pad == nullptr || pad_mode(*pad) != PadMode::kConstant || pad->inputs.size() > 2 ||
      !pad->inputs[1].is_constant() || window.padding != Window::Padding::kExplicit || window.ceil_mode) {
    return {};
  }
  const Ints amounts = pad->inputs[1].array().to_ints();
  const size_t rank = amounts.size() / 2;
  for (size_t index = 0; index < amounts.size(); ++index) {
    if (amounts[index] == 0) continue;
    const size_t axis = reorder != nullptr ? inverse(permutation_of(*reorder))[index % rank] : index % rank;
    if (amounts[index] < 0 || axis == 0 || axis > window.kernel.size()) return {};
    int64_t& padding = (index < rank ? window.pads_before : window.pads_after)[axis - 1];
    padding += amounts[index];
    // The kernels are not made for windows that see nothing but padding.
    if (padding > (window.kernel[axis - 1] - 1) * window.dilations[axis - 1]) return {};
  }
  return reorder != nullptr ? transpose(pad->inputs[0], permutation_of(*reorder)) : pad->inputs[0];
}

Values fold_into_conv(const Node& node) {
  ConvFacts facts = conv_facts(node);
  const Value x = absorb_zeros(node.inputs[0], facts.window);
  if (!x) return {};
  return {conv(x, node.inputs[1], node.inputs.size() > 2 ? node.inputs[2] : Value(), facts)};
}

Values fold_into_pool(const Node& node) {
  PoolFacts facts = pool_facts(node);
  const Ints none(facts.window.kernel.size(), 0);
  const bool is_unpadded = facts.window.pads_before == none && facts.window.pads_after == none;
  if (facts.pooling == Pooling::kMax || (facts.pooling == Pooling::kMean && !is_unpadded)) return {};
  facts.pooling = Pooling::kMeanWithPadding;
  const Value x = absorb_zeros(node.inputs[0], facts.window);
  return x ? Values{pool(x, facts)} : Values{};
}

}  // namespace

void fold_padding(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    if (node.is(kConv)) return fold_into_conv(node);
    return node.is(kPool) && node.outputs.size() == 1 ? fold_into_pool(node) : Values{};
  });
}

}  // namespace mote::convert
