// From the MODEL on a command line to a .mote file in memory, and to a model that runs.
#pragma once

#include "cli/command.h"
#include "converter/convert.h"
#include "converter/host/session.h"

namespace mote::cli {

// --shape, --weights and the rest: every command that takes an ONNX file has them.
OptionList conversion_option_list();
// --deterministic and the limits: every command that runs a model has them.
OptionList runtime_option_list();

// All but what depends on the model: its external data and the calibration samples.
convert::Options conversion_options(const Arguments& arguments);

// Reads an ONNX file and its external data.
convert::OnnxModel read_onnx_file(const std::string& path);

// Converts, with the samples that --calibrate names and a progress bar.
convert::Conversion convert_model(convert::OnnxModel model, const Arguments& arguments, convert::Options options);

// The bytes of a .mote file, or of an ONNX file once converted.
convert::Bytes load_model(const std::string& path, const Arguments& arguments);
convert::Bytes load_model(const std::string& path, const Arguments& arguments, convert::Options options);

std::unique_ptr<convert::Session> open_session(convert::Bytes file, const Arguments& arguments);
// load_model, and then open_session.
std::unique_ptr<convert::Session> open_model(const std::string& path, const Arguments& arguments);

}  // namespace mote::cli
