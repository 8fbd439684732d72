// The nodes that are left out of quantisation before anything is measured.
#pragma once

#include <map>

#include "converter/graph/graph.h"

namespace mote::convert {

// Each with its reason, for the report.
using FloatNodes = std::map<const Node*, const char*>;

// Those that Options::keep_float names. Throws for a name that no node has.
FloatNodes nodes_asked_for(Graph& graph);

// Adds what computes the operand of a logarithm, back to the nearest layers. An int8 has the same error at every size,
// and a logarithm makes that of small values as large as any.
void add_nodes_before_logarithms(const Graph& graph, FloatNodes& nodes);

}  // namespace mote::convert
