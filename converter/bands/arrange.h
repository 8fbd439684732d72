// Rearrangements of a straight list of nodes that give the same bits, and that let more of it run in bands.
#pragma once

#include "converter/bands/choice.h"

namespace mote::convert {

// Moves the nodes that shrink their inputs as early as they can go, and the others as late.
Nodes in_frugal_order(Nodes nodes);

// A reduction over all pixels would need the whole result of the convolution before it. This feeds it a few channels at
// a time from convolutions of its own, which `added` owns, so that other readers can have that result in bands.
Nodes with_reductions_fed_apart(const Nodes& nodes, std::deque<Node>& added);

}  // namespace mote::convert
