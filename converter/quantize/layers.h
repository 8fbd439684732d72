#pragma once

#include "converter/convert.h"
#include "converter/graph/graph.h"

namespace mote::convert {

// A node with float weights of its own: what is made small, blamed for error, or kept as it is.
struct Layer {
  // kMatrix is a constant operand of a matrix product that is no dense layer: the left one, or a batch.
  enum class Kind : uint8_t { kProduct, kDepthwise, kTable, kRecurrent, kMatrix };

  Node* node;
  Kind kind;
  std::string name;
  // One of the smallest layers, which together hold a twenty-fifth of the weights at most.
  bool is_minor = false;

  size_t weights_input() const {
    return kind == Kind::kTable || (kind == Kind::kMatrix && node->inputs[0].is_static()) ? 0 : 1;
  }
  Value weights() const { return node->inputs[weights_input()]; }
};

// In running order, so a layer has the same number in every conversion of one model.
std::vector<Layer> find_layers(Graph& graph);

// The ONNX node's name, or failing that its operator and its position.
std::string name_of(const Graph& graph, OriginId origin);

// Adds the large float32 constants that are not the weights or bias of a layer.
void list_other_constants(Graph& graph, std::vector<Report::Kept>& kept);

// For the end of a message: ` ("NAME")`, if the constant came from an initializer.
std::string naming(Value tensor);

// Stores the weights of these layers in `format`, and adds to `kept` those that it cannot hold.
void shrink_weights(Graph& graph, const std::vector<Layer>& layers, WeightFormat format,
                    std::vector<Report::Kept>& kept);

}  // namespace mote::convert
