#pragma once

#include "converter/graph/graph.h"

namespace mote::convert {

// As write_model, with as much in bands as it takes to meet the options' max_arena, or else to approach their
// wanted_arena.
Bytes write_within_arena(Graph& graph);

}  // namespace mote::convert
