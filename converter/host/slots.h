// The slots that runtime/kernels/slots.def lists, as tools see them.
#pragma once

#include <span>

#include "format/contract.h"
#include "runtime/core/type.h"

namespace mote::convert {

std::span<const SlotInfo* const> all_slots();

const SlotInfo& info_of(const Slot& code);

// The slot of `function` whose last operand has this type, as has its result if that is given. Null when there is none.
const SlotInfo* function_slot(FunctionId function, Type operand, Type result = Type::kUndefined);

}  // namespace mote::convert
