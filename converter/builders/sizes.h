// Turns symbolic dimensions back into tensors, for passes that rebuild a view.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// x in a shape that is known to have as many elements. Empty when those sizes cannot be computed from the model's
// inputs and the shape of x.
Value view_as(Value x, const Dims& dims);

// A size as an int64 [1], from the model's inputs or the shape of one of `tensors`; empty if none of them has it.
Value size_from(Dim dim, const Values& tensors);

}  // namespace mote::convert
