#include "runtime/core/flavours.h"

#include "runtime/product/peak.h"

#define MOTE_DECLARE_FLAVOUR(name)      \
  namespace mote_##name {               \
    struct Slot;                        \
    const Slot* find_slot(const char*); \
    size_t run_at_peak();               \
  }
MOTE_DECLARE_FLAVOUR(avx512)
MOTE_DECLARE_FLAVOUR(avx2)
MOTE_DECLARE_FLAVOUR(neon)
#undef MOTE_DECLARE_FLAVOUR

namespace mote {
namespace {

// Calls `use(find_slot, run_at_peak)` with those of the flavour.
auto with_flavour([[maybe_unused]] const Settings& settings, auto use) {
#ifdef MOTE_HAS_WIDE_FLAVOURS
  // Wide tiles need more scratch than a frugal plan has.
  if (!settings.deterministic && !settings.frugal) {
#ifdef __aarch64__
    return use(mote_neon::find_slot, mote_neon::run_at_peak);
#else
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq")) {
      return use(mote_avx512::find_slot, mote_avx512::run_at_peak);
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      return use(mote_avx2::find_slot, mote_avx2::run_at_peak);
    }
#endif
  }
#endif
  return use(find_slot, run_at_peak);
}

}  // namespace

const Slot* find_slot_for([[maybe_unused]] const Settings& settings, const char* name) {
#ifdef MOTE_HAS_WIDE_FLAVOURS
  const void* slot = with_flavour(settings, [=](auto find, auto) -> const void* { return find(name); });
  // A wide flavour lacks the slot that belongs to the executor.
  if (slot != nullptr) return static_cast<const Slot*>(slot);
#endif
  return find_slot(name);
}

size_t run_at_peak_for(const Settings& settings) {
  return with_flavour(settings, [](auto, auto run) { return run(); });
}

}  // namespace mote
