// The integer-only kernels, whose tensors are int8 and channels-last.
#pragma once

#include "format/contract.h"

namespace mote {

// The int32 biases are less the input's zero point times the sum of the weights. There is one int32 multiplier and one
// uint8 shift, or one for each output. Only conv_i8 takes int8 zero points for its weights.
MOTE_CONTRACT(kInt8Conv, Int8Conv, (x, weights, biases, multipliers, shifts, weight_zero_points),
              .overwrites = Overwrites::kLargerFirst, .rows = Rows::kWindow);
MOTE_SLOTS(kInt8Conv, conv_i8, depthwise_i8, dense_i8);
MOTE_CONTRACT(kInt8Pool, Int8Pool, (x), .rows = Rows::kWindow);
MOTE_SLOTS(kInt8Pool, max_pool_i8, mean_pool_i8);
MOTE_CONTRACT(kInt8Binary, Int8Binary, (a, b), .overwrites = Overwrites::kAny, .rows = Rows::kSame);
MOTE_SLOTS(kInt8Binary, add_scaled_i8, mul_scaled_i8);
// Along the last axis. int32 [256] holds the exponential of each distance below the row's largest element.
MOTE_CONTRACT(kInt8Softmax, Int8Softmax, (x, exponentials), .overwrites = Overwrites::kFirst);
MOTE_SLOTS(kInt8Softmax, softmax_i8);
// Any function of one byte, as a table of 256 int8 or uint8. lookup_channels_8 has one for each index along the last
// axis, end to end.
MOTE_CONTRACT(kLookup, None, (x, table), .overwrites = Overwrites::kFirst, .rows = Rows::kSame);
MOTE_SLOTS(kLookup, lookup_8, lookup_channels_8, lookup_16);

}  // namespace mote
