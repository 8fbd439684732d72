// What passes note so that a trace can still speak of ONNX nodes once they have been merged.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// The work of the node `folded` is now done by `into`.
void note_folded(OriginId folded, OriginId into);

// An elementwise node is joining a step with these dimensions and this Node::source_axes.
void note_joining(const Node& elementwise, const Dims& dims, const Ints& source_axes);

// The node `origin` ends in this view of its kernel's result, and others are joining that kernel.
void note_own_view(OriginId origin, const Node& view);

}  // namespace mote::convert
