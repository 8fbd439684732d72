#pragma once

#include "converter/graph/graph.h"

namespace mote::convert {

// Lowers a whole model into `graph`, which is active and empty.
void import_model(OnnxModel model, Graph& graph);

}  // namespace mote::convert
