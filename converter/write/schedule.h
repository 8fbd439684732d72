// Flattens a graph's nested blocks into the runtime's list of steps.
#pragma once

#include "converter/graph/graph.h"
#include "format/model_generated.h"

namespace mote::convert {

struct ScheduledStep {
  // Null for a control step.
  const Node* node = nullptr;
  fb::Control control = fb::Control::None;
  Values inputs;
  Values outputs;
  OriginId origin = 0;
  uint32_t target = 0;
  bool is_early = false;
  bool starts_block = false;
};

std::vector<ScheduledStep> schedule(Graph& graph);

}  // namespace mote::convert
