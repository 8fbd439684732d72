// The most multiply-adds that this flavour's vectors can do, to judge its products by.
#pragma once

#include <stddef.h>

namespace mote {

// Multiplies and adds in registers for some microseconds, and says how many times.
size_t run_at_peak();

}  // namespace mote
