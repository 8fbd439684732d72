// The options that change what a model takes and gives: `outputs`, `values` and `last`.
#pragma once

#include "converter/graph/graph.h"

namespace mote::convert {

// Makes these tensors the model's outputs, and drops the nodes that they do not need, supported or not.
void select_outputs(OnnxModel& model, const std::vector<std::string>& names);

// The constant for an input, in its type. One number fills the input's shape, in which an open size counts as 1.
Item fixed_input(const OnnxPort& input, const Array& value);

// An output with only the last index of an axis, which stays, with length 1.
Item last_index(const std::string& name, Item output, int64_t axis);

// Throws for a name that none of the ports has. `kind` is "input" or "output".
void expect_port(const std::vector<OnnxPort>& ports, const std::string& name, const char* kind);

}  // namespace mote::convert
