// Casts with more choices than cast() of converter/builders/elementwise.h offers.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

enum class RoundMode : int8_t { kDown = -1, kNearest = 0, kUp = 1 };

Value cast_to_e8m0(Value x, bool saturate, RoundMode mode);

// How many bits of an element are its value: 4 for int4, and 1 for bool.
int bits_of(Type type);

}  // namespace mote::convert
