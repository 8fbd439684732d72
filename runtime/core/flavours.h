// On x86-64 and Arm64 the kernels are built again for each wide flavour, in a namespace of its own: see
// cmake/runtime.cmake. Those use the processor's widest vectors, and fuse multiply-adds.
#pragma once

#include "runtime/core/step.h"

namespace mote {

// These two use the fastest flavour that this processor runs and the settings allow.
const Slot* find_slot_for(const Settings& settings, const char* name);
size_t run_at_peak_for(const Settings& settings);

}  // namespace mote
