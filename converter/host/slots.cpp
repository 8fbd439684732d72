#include "converter/host/slots.h"

#include <algorithm>

#include "format/contracts/bands.h"
#include "format/contracts/functions.h"
#include "format/contracts/indexing.h"
#include "format/contracts/int8.h"
#include "format/contracts/linear.h"
#include "format/contracts/movement.h"
#include "format/contracts/quantized.h"
#include "format/contracts/reduction.h"
#include "format/contracts/signal.h"
#include "format/contracts/state.h"
#include "format/contracts/text.h"
#include "runtime/core/slot.h"

namespace mote::convert {

std::span<const SlotInfo* const> all_slots() {
  static constexpr const SlotInfo* kSlots[] = {
#define MOTE_SLOT(id) &slot::id,
#include "runtime/kernels/slots.def"
#undef MOTE_SLOT
  };
  return kSlots;
}

const SlotInfo& info_of(const Slot& code) { return **std::ranges::find(all_slots(), &code, &SlotInfo::code); }

const SlotInfo* function_slot(FunctionId function, Type operand, Type result) {
  for (const SlotInfo* slot : all_slots()) {
    const Type* types = slot->code->types;
    const Type last = types[types[2] != Type::kUndefined ? 2 : 1];
    if (slot->contract == function && last == operand && (result == Type::kUndefined || result == types[0]))
      return slot;
  }
  return nullptr;
}

}  // namespace mote::convert
