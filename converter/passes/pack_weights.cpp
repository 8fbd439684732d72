// Gives every convolution its kernel. Nothing can be written until this has run.
#include "converter/graph/graph.h"
#include "converter/graph/params.h"
#include "converter/ops/chain.h"
#include "converter/ops/linear.h"
#include "converter/ops/packing.h"
#include "format/linear_generated.h"

namespace mote::convert {

void pack_weights(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    if (!node.is(kConv)) return {};
    const Value weights = node.inputs[1];
    if (is_depthwise(node)) return {depthwise_conv(node, weights)};
    return {packed_conv(node, pack_floats(weight_matrices(weights, conv_facts(node).groups)))};
  });
}

// A clamp straight after a packed convolution happens in its registers.
void fuse_clamps(Graph& graph) {
  graph.rewrite([](Node& node) -> Values {
    if (node.outputs.size() != 1 || produced_by(node.outputs[0], "clamp") == nullptr) return {};
    const Value x = node.inputs[0];
    const Node* conv = x->producer;
    if (conv == nullptr || !(conv->is(kPackedConv) || conv->is(kDepthwise)) || x->uses != 1 || !conv->program.empty()) {
      return {};
    }
    auto params = unpack_params<fb::ConvT>(*conv);
    const fb::ConvT unclamped;
    const Operation& clamp = node.program[0];
    if (params.low != unclamped.low || params.high != unclamped.high || !(clamp.alpha <= clamp.beta)) return {};
    params.low = clamp.alpha;
    params.high = clamp.beta;
    Node fused = *conv;
    fused.params = pack_params(params);
    fused.outputs.clear();
    Graph::active().origin = conv->origin;
    return {emit(std::move(fused), Type::kFloat32, x.dims())};
  });
}

}  // namespace mote::convert
