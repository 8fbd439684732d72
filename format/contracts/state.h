// What lasts from one run to the next.
#pragma once

#include "format/contract.h"

namespace mote {

// A cache with fresh entries after its past ones. With int64 `starts`, one or one for each row of the batch, only the
// past before the start is kept, and zeros fill the axis to the int64 `length`. The batch is the first of the other
// axes.
MOTE_CONTRACT(kExtend, Along, (past, fresh, starts, length), .shape_inputs = input_set(starts, length));
MOTE_SLOTS(kExtend, extend);
// No step calls it. It leads the executor to runtime/core/state.h.
MOTE_CONTRACT(kState, None, (none));
MOTE_SLOTS(kState, state);

}  // namespace mote
