#pragma once

#include "converter/graph/graph.h"

namespace mote::convert {

// The .mote file of a graph whose nodes all have kernels.
Bytes write_model(Graph& graph);

}  // namespace mote::convert
