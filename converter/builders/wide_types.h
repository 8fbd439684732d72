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
// Whichever slot suits x, which comes from one of those.
template <class Slot>
const Slot& slot_for(Value x, const Slot& f32, const Slot& f64, const Slot& i64) {
  return x.type() == Type::kFloat32 ? f32 : x.type() == Type::kFloat64 ? f64 : i64;
}

}  // namespace mote::convert
