#pragma once

#include "converter/convert.h"
#include "converter/graph/graph.h"

namespace mote::convert {

// A node with float weights of its own: what is made small, blamed for error, or kept as it is.
struct Layer {
  enum class Kind : uint8_t { kProduct, kDepthwise, kTable, kRecurrent };

  Node* node;
  Kind kind;
  std::string name;
  // One of the smallest layers, which together hold a twenty-fifth of the weights at most.
  bool is_minor = false;

  size_t weights_input() const { return kind == Kind::kTable ? 0 : 1; }
  Value weights() const { return node->inputs[weights_input()]; }
};

// In running order, so a layer has the same number in every conversion of one model.
std::vector<Layer> find_layers(Graph& graph);

// The ONNX node's name, or failing that its operator and its position.
std::string name_of(const Graph& graph, OriginId origin);

// What a node of one output computes, from other inputs.
Value with_inputs(const Node& node, Values inputs);

// Stores the weights of these layers in `format`, and adds to `kept` those that it cannot hold.
void shrink_weights(Graph& graph, const std::vector<Layer>& layers, WeightFormat format,
                    std::vector<Report::Kept>& kept);

}  // namespace mote::convert
