#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

// Activations named in attributes, as recurrent operators and onnxruntime's fused ones name them. Case is ignored.

// How many parameters the function has: alpha, and then beta.
size_t parameter_count(const std::string& name);
// Alpha and beta, whether or not the function has them.
std::vector<float> default_parameters(const std::string& name);
// Parameters that are missing take their defaults. An empty name is the identity.
Value fused_activation(Value x, const std::string& name, const std::vector<float>& parameters);

}  // namespace mote::convert
