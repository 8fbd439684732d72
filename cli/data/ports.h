#pragma once

#include "converter/data/ports.h"

namespace mote::cli {

using Parts = convert::Session::Parts;
using Port = convert::DataPort;
using Value = convert::OnnxValue;
using convert::describe, convert::find_input, convert::from_parts, convert::input_ports, convert::output_ports,
    convert::to_parts;

}  // namespace mote::cli
