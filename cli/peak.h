#pragma once

namespace mote::cli {

// The float32 multiply-adds a second that this processor reaches now, in registers, with the vectors that the kernels
// use.
double measure_peak_rate(bool deterministic);

}  // namespace mote::cli
