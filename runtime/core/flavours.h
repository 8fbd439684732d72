// On x86-64 the kernels are built twice. The second set, in a namespace of its own, uses AVX2 and fuses multiply-adds.
#pragma once

#include "runtime/core/step.h"

#ifdef MOTE_HAS_AVX2
namespace mote_avx2 {
struct Slot;
const Slot* find_slot(const char* name);
}  // namespace mote_avx2
#endif

namespace mote {

// The fastest that this processor runs and the settings allow.
inline const Slot* find_slot_for([[maybe_unused]] const Settings& settings, const char* name) {
#ifdef MOTE_HAS_AVX2
  if (!settings.deterministic && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (const mote_avx2::Slot* slot = mote_avx2::find_slot(name)) return reinterpret_cast<const Slot*>(slot);
  }
#endif
  return find_slot(name);
}

}  // namespace mote
