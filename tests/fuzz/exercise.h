#pragma once

#include "converter/host/array.h"

namespace mote::fuzz {

// Loads a .mote file and runs it on made-up inputs, more than once. Refusals are fine; the sanitizers judge the rest.
void exercise_model(convert::Bytes file);

}  // namespace mote::fuzz
