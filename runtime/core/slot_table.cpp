#include "runtime/core/slot.h"
#include "runtime/core/text.h"

// A build for one model names a shorter list.
#ifndef MOTE_SLOTS_FILE
#define MOTE_SLOTS_FILE "runtime/kernels/slots.def"
#endif

namespace mote {

#define MOTE_SLOT(id) extern const Slot slot_##id;
#include MOTE_SLOTS_FILE
#undef MOTE_SLOT

namespace {

constinit const Slot* const kSlots[] = {
#define MOTE_SLOT(id) &slot_##id,
#include MOTE_SLOTS_FILE
#undef MOTE_SLOT
    nullptr};

}  // namespace

const Slot* find_slot(const char* name) {
  for (const Slot* const* slot = kSlots; *slot != nullptr; ++slot) {
    // Trimming a built runtime clears the names of the slots that it removes.
    if ((*slot)->name != nullptr && same_text((*slot)->name, name)) return *slot;
  }
  return nullptr;
}

}  // namespace mote
