#include "converter/quantize/layers.h"

#include <map>

#include "converter/builders/linear.h"
#include "converter/builders/movement.h"
#include "converter/builders/packing.h"
#include "converter/builders/quantization.h"

namespace mote::convert {
namespace {

std::optional<Layer::Kind> kind_of(const Node& node) {
  if (node.is(kConv)) return is_depthwise(node) ? Layer::Kind::kDepthwise : Layer::Kind::kProduct;
  if (node.is(kMatMul)) return Layer::Kind::kMatrix;
  if (node.is(kGather)) return Layer::Kind::kTable;
  if (node.is(kRecurrent)) return Layer::Kind::kRecurrent;
  return {};
}

void mark_minor_layers(std::vector<Layer>& layers) {
  const auto size_of = [](const Layer& layer) {
    const bool may_be_integers = layer.kind == Layer::Kind::kProduct || layer.kind == Layer::Kind::kTable;
    return may_be_integers ? dim_product(layer.weights().dims()) : 0;
  };
  std::map<int64_t, int64_t> weights_by_size;
  int64_t total = 0;
  for (const Layer& layer : layers) {
    weights_by_size[size_of(layer)] += size_of(layer);
    total += size_of(layer);
  }
  int64_t spare = total / 25;
  int64_t largest = 0;
  for (const auto& [size, weights] : weights_by_size) {
    spare -= weights;
    if (spare >= 0) largest = size;
  }
  for (Layer& layer : layers) layer.is_minor = size_of(layer) <= largest;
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
  mark_minor_layers(layers);
  return layers;
}

void list_other_constants(Graph& graph, std::vector<Report::Kept>& kept) {
  constexpr size_t kFewestBytes = 4096;
  std::set<const ValueData*> listed;
  graph.for_each_node([&](Node& node) {
    if (kind_of(node) || node.is(kDequantize)) return;
    for (const Value input : node.inputs) {
      if (!input || !input.is_constant() || input.type() != Type::kFloat32 || input->bytes->size() < kFewestBytes ||
          !listed.insert(input.operator->()).second) {
        continue;
      }
      kept.push_back(
          {name_of(graph, node.origin),
           text_of("only weights are rounded, and this constant may be a mask or positions", naming(input))});
    }
  });
}

std::string naming(Value tensor) { return tensor->name.empty() ? "" : text_of(" (\"", tensor->name, "\")"); }

std::string name_of(const Graph& graph, OriginId origin) {
  const Origin& source = graph.origins[origin];
  return source.name.empty() ? text_of(source.op, " #", origin) : source.name;
}

}  // namespace mote::convert
