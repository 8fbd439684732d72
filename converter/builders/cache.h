#pragma once

#include "converter/graph/node.h"
#include "format/contracts/state.h"

namespace mote::convert {

// As kExtend says. Along axis 0 of state, the runtime adds the entries in place.
Value extend(Value past, Value fresh, int64_t axis, Value starts = {}, Value length = {});

}  // namespace mote::convert
