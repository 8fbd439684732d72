// Turns a node's operations into the runtime's instructions.
#pragma once

#include <functional>

#include "converter/graph/node.h"
#include "runtime/core/step.h"

namespace mote::convert {

// Reuses each register once its value is dead. `slot_number` gives a slot's index among the model's.
std::vector<Instruction> assemble(const Node& node, const std::function<uint16_t(const SlotInfo*)>& slot_number);

}  // namespace mote::convert
