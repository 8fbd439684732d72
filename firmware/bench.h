#pragma once

#include "firmware/device.h"

namespace mote::cli {

// `mote bench --board`.
int bench_on_board(convert::Session& session, const Arguments& arguments);

// Runs the model on the inputs that follow MODEL, or else on made-up ones.
const Device::Usage& run_example(Device& device, convert::Session& session, const Arguments& arguments);

}  // namespace mote::cli
