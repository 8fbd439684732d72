#pragma once

#include "converter/write/schedule.h"

namespace mote::convert {

// The .mote file of a graph whose nodes all have kernels.
Bytes write_model(Graph& graph);
// The same, with these steps in place of the schedule of its nodes.
Bytes write_model(Graph& graph, std::vector<ScheduledStep> steps);

}  // namespace mote::convert
