// What the server runs: a fixed plan (engine_fixed.cpp) or the complete runtime (engine_complete.cpp).
#pragma once

#include "mote/mote.h"

namespace mote::firmware {

// The generated source defines it.
extern const uint32_t kModelChecksum;

// Zero for success; see protocol::Answer::kFailed.
using Code = uint32_t;

// Finds the memory for an input of the shape in `tensor`, and fills in the rest.
Code shape_input(uint32_t index, uint32_t part, mote_tensor& tensor);
// Any `observer` is told the number of each step once it has run.
Code run_model(void (*observer)(uint32_t number));
bool find_output(uint32_t index, uint32_t part, mote_tensor& tensor);
uint32_t arena_used();
// About the last failure.
const char* failure_message();

}  // namespace mote::firmware
