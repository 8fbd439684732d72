#pragma once

#include "converter/graph/node.h"
#include "format/contracts/functions.h"

namespace mote::convert {

// A node of one operation, whose `operands` and `origin` are filled in here. The operands must already have the slot's
// types. Lowerings use converter/builders/elementwise.h, which chooses slots and adds casts.
Value apply(Operation operation, const Values& operands);

// The node that computes `value`, if its whole program is this one function. Its inputs are then the operands.
Node* produced_by(Value value, FunctionId function);

}  // namespace mote::convert
