// Kernels that let a chain of layers run in bands of rows, or on a stream. Where the axes before the rows have length
// 1, the first is a view, and the second works in place.
#pragma once

#include "format/contract.h"

namespace mote {

MOTE_CONTRACT(kTakeRows, Band, (x));
MOTE_SLOTS(kTakeRows, take_rows);
// The rows of x from `first` on, and then the fresh ones.
MOTE_CONTRACT(kAppendRows, Band, (x, fresh), .overwrites = Overwrites::kFirst);
MOTE_SLOTS(kAppendRows, append_rows);
// x if the one bool is true. Otherwise `first`, which has the shape of x, or one row that stands for all.
MOTE_CONTRACT(kResumeRows, Band, (x, started, first), .overwrites = Overwrites::kFirst);
MOTE_SLOTS(kResumeRows, resume_rows);

}  // namespace mote
