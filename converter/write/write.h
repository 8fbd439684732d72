#pragma once

#include "converter/write/schedule.h"
#include "converter/write/weights.h"

namespace mote::convert {

// The .mote file of a graph whose nodes all have kernels.
Bytes write_model(Graph& graph);
// The same, sharing the graph's weights. If they take more than `most_flat_bytes`, the file has segments.
Pieces write_pieces(Graph& graph, uint64_t most_flat_bytes = kMostFlatWeightBytes);
// As write_model, with these steps in place of the schedule of its nodes.
Bytes write_model(Graph& graph, std::vector<ScheduledStep> steps);

}  // namespace mote::convert
