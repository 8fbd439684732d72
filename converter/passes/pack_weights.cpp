// Gives every convolution its kernel. Nothing can be written until this has run.
#include "converter/builders/int8_layer.h"
#include "converter/builders/linear.h"
#include "converter/builders/packing.h"
#include "converter/graph/weights.h"
#include "converter/passes/passes.h"

namespace mote::convert {

void pack_weights(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    free_replaced_weights();
    if (node.is(kInt8Layer)) return {packed_int8_layer(node)};
    if (!node.is(kConv)) return {};
    const Value weights = node.inputs[1];
    if (is_depthwise(node)) return {depthwise_conv(node, weights)};
    return {packed_conv(node, pack_floats(weight_matrices(weights, conv_facts(node).groups)))};
  });
}

}  // namespace mote::convert
