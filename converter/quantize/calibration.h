// Full int8: puts quantize and dequantize around a float graph's operations, for the pass that finds integer kernels.
#pragma once

#include <map>

#include "converter/quantize/float_nodes.h"
#include "converter/quantize/layers.h"
#include "converter/quantize/ranges.h"

namespace mote::convert {

// What the samples showed of one model. Every graph that it is given must be a fresh conversion of that model.
class Calibration {
 public:
  // Makes each tensor that may be quantised a further output of `graph`.
  void add_probes(Graph& graph, const FloatNodes& float_nodes);
  // Runs the samples through that graph's file.
  void observe(Bytes file, const Options& options);

  // Quantises those of `layers` that have an integer form, the operations between them and, with `int8_io`, the
  // float32 inputs and outputs; but none of `float_nodes`. Returns the other layers.
  std::vector<Layer> quantize(Graph& graph, const std::vector<Layer>& layers, const FloatNodes& float_nodes,
                              bool int8_io) const;

 private:
  // By the tensor's number in the main block, in the order of the probes.
  std::map<size_t, RangeObserver> observers_;
};

// Adds the nodes of a finished graph that compute in float.
void list_float_nodes(Graph& graph, std::vector<Report::Kept>& kept);

}  // namespace mote::convert
