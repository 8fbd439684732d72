#pragma once

#include "converter/graph/graph.h"

namespace mote::convert {

// Fills Graph::state from the options, and lays caches out so that they grow in place. It leaves transposes for the
// later passes to cancel.
void keep_state(Graph& graph);

}  // namespace mote::convert
