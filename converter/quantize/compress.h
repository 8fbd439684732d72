#pragma once

#include "converter/convert.h"
#include "converter/graph/graph.h"

namespace mote::convert {

// A conversion in two halves, between which weights are float, folded and not yet packed.
struct Stages {
  std::function<void(Graph&)> read_and_simplify;
  std::function<Bytes(Graph&)> pack_and_write;
};

// Converts, with the weight format, calibration and error bound that the options ask for. With samples, it runs the
// stages many times.
Conversion compress(const Stages& stages, const Options& options);

}  // namespace mote::convert
