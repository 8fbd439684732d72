// The inputs and outputs that ONNX tools store in .pb files.
#pragma once

#include "converter/onnx/model.h"

namespace mote::convert {

struct OnnxValue {
  // None for a tensor.
  std::optional<Container> container;
  // The tensor, or a map's keys.
  Array tensor;
  // A sequence's elements, an optional's content if it has any, or a map's values as one tensor.
  std::vector<OnnxValue> items;
};

// The file does not say which message it holds, so the caller names the outermost container. Throws Error.
OnnxValue read_onnx_value(std::span<const uint8_t> file, std::optional<Container> container);

}  // namespace mote::convert
