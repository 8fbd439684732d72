#pragma once

namespace mote::cli {

// The float32 multiply-adds a second that this processor reaches now, with 128-bit vectors held in registers.
double measure_peak_rate();

}  // namespace mote::cli
