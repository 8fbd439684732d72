#include "converter/quantize/layers.h"

#include "converter/ops/linear.h"
#include "converter/ops/movement.h"
#include "converter/ops/packing.h"
#include "converter/ops/quantization.h"

namespace mote::convert {
namespace {

std::optional<Layer::Kind> kind_of(const Node& node) {
  if (node.is(kConv)) return is_depthwise(node) ? Layer::Kind::kDepthwise : Layer::Kind::kProduct;
  if (node.is(kGather)) return Layer::Kind::kTable;
  if (node.is(kRecurrent)) return Layer::Kind::kRecurrent;
  return {};
}

}  // namespace

std::vector<Layer> find_layers(Graph& graph) {
  std::vector<Layer> layers;
  graph.for_each_node([&](Node& node) {
    const auto kind = kind_of(node);
    if (!kind || node.outputs[0].is_static()) return;
    const Layer layer = {&node, *kind, name_of(graph, node.origin)};
    const Value weights = layer.weights();
    if (!weights.is_static() || weights.rank() < 2 || dim_product(weights.dims()) == 0) return;
    const bool is_half_table = kind == Layer::Kind::kTable && is_half(weights.type());
    if ((weights.type() == Type::kFloat32 || is_half_table) && !match_dequantize(weights)) layers.push_back(layer);
  });
  return layers;
}

std::string name_of(const Graph& graph, OriginId origin) {
  const Origin& source = graph.origins[origin];
  return source.name.empty() ? text_of(source.op, " #", origin) : source.name;
}

Value with_inputs(const Node& node, Values inputs) {
  Node copy = node;
  copy.inputs = std::move(inputs);
  copy.outputs.clear();
  return emit(std::move(copy), node.outputs[0].type(), node.outputs[0].dims());
}

}  // namespace mote::convert
