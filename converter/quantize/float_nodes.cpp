#include "converter/quantize/float_nodes.h"

#include <algorithm>

#include "converter/builders/linear.h"
#include "converter/builders/packing.h"
#include "converter/builders/reduction.h"
#include "converter/passes/matching.h"
#include "converter/quantize/layers.h"

namespace mote::convert {
namespace {

bool has_no_negative_weights(const Node& conv) {
  const Value weights = conv.in(kConv.weights);
  return weights.is_static() &&
         std::ranges::none_of(weights.array().view<float>(), [](float weight) { return weight < 0; });
}

// Whether a result can be right to within a share of its own size only if the operands are too. An exponential needs
// no such thing, and a layer whose terms cancel cannot give it anyway; a bank of filters that only adds does.
bool passes_on_relative_error(const Node& node) {
  if (node.is(kConv)) return has_no_negative_weights(node);
  const FunctionId function = function_of(node);
  return !node.is(kSoftmax) && !node.is(kRecurrent) && !node.is(kMatMul) && function != fn::kExp &&
         function != fn::kSigmoid && function != fn::kSoftplus;
}

}  // namespace

FloatNodes nodes_asked_for(Graph& graph) {
  std::set<OriginId> named;
  for (const std::string& name : graph.options.keep_float) {
    const size_t before = named.size();
    for (OriginId origin = 1; origin < graph.origins.size(); ++origin) {
      if (name_of(graph, origin) == name) named.insert(origin);
    }
    if (named.size() != before) continue;
    throw Error(ErrorCode::kInvalidOption,
                text_of("there is no node \"", name, "\" to keep in float; `mote inspect` lists their names"));
  }
  FloatNodes nodes;
  const auto is_named = [&](OriginId origin) { return named.contains(origin); };
  graph.for_each_node([&](const Node& node) {
    if (is_named(node.origin) || std::ranges::any_of(graph.origins[node.origin].folded, is_named)) {
      nodes[&node] = "float, as asked";
    }
  });
  return nodes;
}

void add_nodes_before_logarithms(const Graph& graph, FloatNodes& nodes) {
  std::set<const Node*> needed;
  for (auto at = graph.main.nodes.rbegin(); at != graph.main.nodes.rend(); ++at) {
    const Node& node = **at;
    const bool is_needed = needed.contains(&node);
    if (is_needed)
      nodes.try_emplace(&node, "float: it is in front of a Log, which magnifies the error of small values");
    if (function_of(node) != fn::kLog && !(is_needed && passes_on_relative_error(node))) continue;
    for (const Value input : node.inputs) {
      if (input && is_float(input.type()) && !input.is_static()) needed.insert(input->producer);
    }
  }
}

}  // namespace mote::convert
