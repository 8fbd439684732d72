// A model's inputs and outputs, and their values as the runtime takes and gives them.
#pragma once

#include "converter/host/session.h"
#include "converter/onnx/value.h"

namespace mote::convert {

struct DataPort {
  std::string name;
  OnnxType type;
  // 0 unless the port is quantised.
  float scale = 0;
  int32_t zero_point = 0;
  // An input that the file feeds from an output, so that it may be left out.
  bool is_state = false;

  std::optional<Container> outermost() const;
};

std::vector<DataPort> input_ports(const mote_model* model);
std::vector<DataPort> output_ports(const mote_model* model);
// Those that a caller must give: the graph's inputs that are not initializers.
std::vector<DataPort> input_ports(const OnnxModel& model);

// Throws when there is none, listing those that there are.
size_t find_input(const std::vector<DataPort>& inputs, const std::string& name);

// "float32 [batch, 3, ?, ?]", "sequence of int64 [2]"
std::string describe(const OnnxType& type);

// <mote/mote.h> says how a value is spelt as tensors.
Session::Parts to_parts(const OnnxValue& value, const DataPort& port);
OnnxValue from_parts(const Session::Parts& parts, const DataPort& port);

}  // namespace mote::convert
