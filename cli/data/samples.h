#pragma once

#include "converter/convert.h"

namespace mote::cli {

// Reads calibration samples. Each is a file (.npy, .npz or .pb), or a folder of NAME.npy or input_K.pb files.
std::vector<convert::Sample> read_samples(const std::string& folder, const convert::OnnxModel& model,
                                          const convert::Options& options);

}  // namespace mote::cli
