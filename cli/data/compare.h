#pragma once

#include "cli/data/ports.h"

namespace mote::cli {

// Floats agree when |found - expected| <= atol + rtol * |expected|, and integers when they are within atol. Any NaN
// equals any other. The defaults are those of ONNX's backend tests.
struct Tolerance {
  double rtol = 1e-3;
  double atol = 1e-7;
  // Values, and the signs of zeros, must be identical.
  bool exact = false;
  // If not 0, floats are judged as a whole: the root mean square of the differences, over that of the expected values.
  double relative_rms = 0;
};

// Completes "the output ...", or is nothing when the two agree.
std::optional<std::string> find_difference(const Value& found, const Value& expected, const Tolerance& tolerance);

}  // namespace mote::cli
