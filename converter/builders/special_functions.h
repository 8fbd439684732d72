// Elementwise functions that few operators need. See converter/builders/elementwise.h for the conventions.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

Value tan(Value x);
Value asin(Value x);
Value acos(Value x);
Value atan(Value x);
// x where it is not negative, and x * slope elsewhere.
Value prelu(Value x, Value slope);

}  // namespace mote::convert
