#pragma once

#include "converter/graph/graph.h"

namespace mote::convert {

// Fills Graph::state from the options, and lays caches out so that they grow in place. It leaves transposes for the
// later passes to cancel.
void keep_state(Graph& graph);

// Where a port's tensors start among the main block's parameters, or its results.
size_t first_part(const std::vector<Port>& ports, uint32_t index);

}  // namespace mote::convert
