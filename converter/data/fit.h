// Users' arrays as model inputs. Failures throw Error.
#pragma once

#include <set>

#include "converter/onnx/value.h"

namespace mote::convert {

// The input that an array is for.
struct Destination {
  std::string name;
  Type type;
  // 0 unless it is quantised.
  float scale = 0;
  int32_t zero_point = 0;
};

// Converts the array where no meaning is lost, and says so in `notes`. `whole_numbers_as_floats` lets int32 and int64
// stand for floats.
Array fit_type(const Array& given, const Destination& port, bool whole_numbers_as_floats, std::set<std::string>& notes);

// read_onnx_value for a file that is not NumPy's, which says what else the file is.
OnnxValue read_pb(std::span<const uint8_t> file, std::optional<Container> container);

}  // namespace mote::convert
