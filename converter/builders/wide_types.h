// Kernels along axes exist for float32, float64 and int64. These functions take every other type there and back.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// The narrowest of the three in which sums and products, once cast back, are right.
Value for_arithmetic(Value x);
// One of the three, with the elements in the same order.
Value for_ordering(Value x);
// Undoes for_ordering. What lies beyond the type's range becomes its limit.
Value from_ordering(Value x, Type type);
// The name of a slot for the type of x, such as "top_k_f32".
std::string slot_for(const char* kernel, Value x);

}  // namespace mote::convert
