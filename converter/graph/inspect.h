// For finding a faulty pass. Both need the exact counts of uses that a rewrite leaves.
#pragma once

#include "converter/graph/graph.h"

namespace mote::convert {

// A line for each node, as `%2: float32[1, 8] = conv_f32(%0, %1) { tanh_f32(r0) }  # node "fc" (Gemm)`.
std::string graph_text(const Graph& graph);

// Throws std::logic_error, naming `pass` and the node, unless the graph is well formed.
void verify_graph(const Graph& graph, const std::string& pass);

}  // namespace mote::convert
