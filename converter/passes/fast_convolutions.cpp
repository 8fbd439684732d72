// Gives the Toom-Cook kernel to convolutions that it may speed up. The runtime has the last word, once it knows the
// sizes and whether results must be deterministic.
#include "converter/builders/linear.h"
#include "converter/builders/packing.h"
#include "converter/builders/window.h"
#include "converter/convert.h"
#include "converter/graph/params.h"
#include "converter/passes/passes.h"
#include "format/linear_generated.h"

namespace mote::convert {
namespace {

// With fewer channels or pixels, the transforms cost what they save.
constexpr int64_t kFewestChannels = 16;
constexpr int64_t kFewestPixels = 32;
// Nested weights take four times the memory and meet a quarter as many cells, so large ones are bound by memory.
constexpr int64_t kMostNestedPairs = 128 * 128;
constexpr int64_t kFewestNestedPixels = 12 * 12;

std::optional<fb::ToomCookT> choose_method(const Node& conv) {
  const auto [window, groups] = conv_facts(conv);
  const Value y = conv.outputs[0];
  const Dim inputs = conv.inputs[0].dim(-1);
  Ints kernel = window.kernel;
  if (groups != 1 || kernel.empty() || kernel.size() > 2 || !all_ones(window.strides) || !all_ones(window.dilations) ||
      inputs < kFewestChannels || y.dim(-1) < kFewestChannels) {
    return {};
  }
  // The runtime treats an image of one column as a row.
  if (kernel.size() == 2 && kernel[1] == 1 && y.dim(2) == 1) kernel.pop_back();
  const Dim pixels = dim_product({y.dims().begin() + 1, y.dims().end() - 1});
  if ((kernel.back() != 3 && kernel.back() != 5) || (is_known(pixels) && pixels < kFewestPixels)) return {};
  fb::ToomCookT method;
  method.kernel_height = static_cast<int32_t>(kernel.size() == 2 ? kernel[0] : 1);
  method.kernel_width = static_cast<int32_t>(kernel.back());
  method.channels = static_cast<int32_t>(inputs);
  method.nested = kernel == Ints{3, 3} && inputs * y.dim(-1) <= kMostNestedPairs &&
                  (!is_known(pixels) || pixels >= kFewestNestedPixels);
  return method;
}

}  // namespace

void use_fast_convolutions(Graph& graph) {
  if (graph.options.for_microcontroller) return;
  graph.rewrite([](Node& node) -> Values {
    if (!node.is(kPackedConv) || !node.program.empty()) return {};
    const Value weights = node.inputs[1];
    if (!weights.is_constant()) return {};
    const std::optional<fb::ToomCookT> method = choose_method(node);
    if (!method) return {};
    Node derive = make_node(
        slot::fast_conv_weights_f32,
        {.weights = weights, .scales = node.in(kPackedConv.scales), .zero_points = node.in(kPackedConv.zero_points)},
        *method);
    derive.helpers = node.helpers;
    Node fast = node;
    fast.primitive = &kFastConv;
    fast.kernel = &slot::fast_conv_f32;
    fast.inputs.resize(kFastConv.transformed);
    fast.inputs.push_back(emit(std::move(derive), Type::kFloat32, unknown_dims(4)));
    return {emit(std::move(fast), Type::kFloat32, node.outputs[0].dims())};
  });
}

}  // namespace mote::convert
