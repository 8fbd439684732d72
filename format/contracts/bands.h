// Kernels that let a chain of layers run in bands of rows. Where the axes before the rows have length 1, the first is a
// view, and the second works in place.
#pragma once

#include "format/contract.h"

namespace mote {

MOTE_CONTRACT(kTakeRows, Band, (x));
MOTE_SLOTS(kTakeRows, take_rows);
// The rows of x from `first` on, and then the fresh ones.
MOTE_CONTRACT(kAppendRows, Band, (x, fresh), .overwrites = Overwrites::kFirst);
MOTE_SLOTS(kAppendRows, append_rows);

}  // namespace mote
