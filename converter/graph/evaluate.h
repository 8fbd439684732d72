// Runs nodes on the runtime's own kernels, so that conversion and inference share one definition of arithmetic.
#pragma once

#include "converter/graph/node.h"

namespace mote {
struct Needs;
}

namespace mote::convert {

// Whether the input shapes, and the inputs that the output shapes depend on, are all known.
bool has_known_shapes(const Node& node);
// The exact output shapes of such a node. Throws the kernel's message when it refuses the node. Also counts its
// multiply-adds, if asked to.
std::vector<Ints> output_shapes(const Node& node, const std::vector<Type>& types, uint64_t* multiply_adds = nullptr);

// What such a node asks of the executor, on one thread. Nothing for any other node.
Needs needs_of(const Node& node, bool frugal);

// `inputs` has an entry for each of the node's; those left out have no type.
std::vector<Array> evaluate(const Node& node, const std::vector<Array>& inputs, const std::vector<Type>& types);

}  // namespace mote::convert
