#pragma once

#include "converter/quantize/calibration.h"

namespace mote::convert {

// How one model is to be made smaller.
struct Compression {
  // Set for full int8.
  std::optional<Calibration> calibration;
  bool int8_io = false;
  // Those that the samples showed to cost too much, by their numbers in find_layers().
  std::set<size_t> float_layers;
  // The errors that the samples showed.
  Report report;
};

// Meets the options' weight format, calibration and error bound. With samples, it converts and runs many trials.
Compression choose_compression(const OnnxModel& model, const Options& options);

// For a simplified graph, whose weights are float, folded and not yet packed.
Report compress(Graph& graph, const Compression& compression);

}  // namespace mote::convert
