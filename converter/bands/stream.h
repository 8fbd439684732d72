#pragma once

#include "converter/graph/graph.h"

namespace mote::convert {

// Makes each of the options' streams take a hop of new entries at the end of its window, in a graph whose nodes all
// have kernels. Returns notes on where a hop keeps rows from being used again.
std::vector<std::string> stream_inputs(Graph& graph);

}  // namespace mote::convert
