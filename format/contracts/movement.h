// Kernels that move elements of any type, or only look at them.
#pragma once

#include "format/contract.h"

namespace mote {

// Gives int64 [rank of x].
MOTE_CONTRACT(kShape, None, (x), .reads_only_shapes = true);
MOTE_SLOTS(kShape, shape);
// The same bytes, as any type of the same width, in the shape of the optional int64 sizes.
MOTE_CONTRACT(kView, View, (x, sizes), .shape_inputs = input_set(sizes), .rows = Rows::kSame);
MOTE_SLOTS(kView, view);
MOTE_CONTRACT(kTranspose, Transpose, (x), .rows = Rows::kSameOffAxis);
MOTE_SLOTS(kTranspose, transpose);
MOTE_CONTRACT(kSlice, None, (x, starts, ends, axes, steps), .shape_inputs = input_set(starts, ends, axes, steps));
MOTE_SLOTS(kSlice, slice);
MOTE_CONTRACT(kExpand, None, (x, sizes), .shape_inputs = input_set(sizes), .rows = Rows::kSame);
MOTE_SLOTS(kExpand, expand);
// The other pieces follow the first.
MOTE_CONTRACT(kConcat, Along, (first), .rows = Rows::kSameOffAxis);
MOTE_SLOTS(kConcat, concat);
MOTE_CONTRACT(kGather, Along, (x, indices));
MOTE_SLOTS(kGather, gather);
MOTE_CONTRACT(kGatherElements, Along, (x, indices));
MOTE_SLOTS(kGatherElements, gather_elements);
MOTE_CONTRACT(kIota, None, (count), .shape_inputs = input_set(count));
MOTE_SLOTS(kIota, iota);
MOTE_CONTRACT(kRequire, Require, (condition), .shape_inputs = input_set(condition), .has_effect = true);
MOTE_SLOTS(kRequire, require);

}  // namespace mote
