// Kernels that work along axes.
#pragma once

#include "format/contract.h"

namespace mote {

MOTE_CONTRACT(kReduce, Reduce, (x), .takes_epilogue = true, .widens_input = true);
MOTE_SLOTS(kReduce, reduce_sum_f32, reduce_max_f32, reduce_min_f32, reduce_f64, reduce_i64);
// These three work along the last axis.
MOTE_CONTRACT(kSoftmax, None, (x), .overwrites = Overwrites::kFirst, .rows = Rows::kSame, .takes_epilogue = true,
              .widens_input = true);
MOTE_SLOTS(kSoftmax, softmax_f32);
MOTE_CONTRACT(kLogSoftmax, None, (x), .overwrites = Overwrites::kFirst, .rows = Rows::kSame, .takes_epilogue = true,
              .widens_input = true);
MOTE_SLOTS(kLogSoftmax, log_softmax_f32);
MOTE_CONTRACT(kNormalize, Normalize, (x), .overwrites = Overwrites::kFirst, .rows = Rows::kSame, .takes_epilogue = true,
              .widens_input = true);
MOTE_SLOTS(kNormalize, normalize_f32);
MOTE_CONTRACT(kCumulate, Cumulate, (x));
MOTE_SLOTS(kCumulate, cumulate_f32, cumulate_f64, cumulate_i64);
MOTE_CONTRACT(kArgExtreme, ArgExtreme, (x));
MOTE_SLOTS(kArgExtreme, arg_extreme_f32, arg_extreme_f64, arg_extreme_i64);
MOTE_CONTRACT(kDeterminant, None, (x));
MOTE_SLOTS(kDeterminant, determinant_f64);

}  // namespace mote
