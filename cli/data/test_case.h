// Folders in the layout of ONNX's backend tests: model.onnx, test_data_set_N/{input,output}_K.pb and data.json.
#pragma once

#include "cli/data/compare.h"

namespace mote::cli {

// What data.json says.
struct CaseRules {
  Tolerance tolerance;
  // When present, the model must be refused, with all of these words in the message.
  std::optional<std::vector<std::string>> mentions;
};

// The folder itself when it is a case, or else all those beneath it.
std::vector<std::string> find_cases(const std::string& folder);

// The case's model.onnx, or else its model.mote; nothing when the folder is not a case.
std::optional<std::string> model_of_case(const std::string& folder);

CaseRules read_rules(const std::string& folder);

// The paths of a case's data sets.
std::vector<std::string> find_data_sets(const std::string& folder);

// STEM_K.pb for each port K; nothing where there is no such file.
std::vector<std::optional<Value>> read_values(const std::string& data_set, const char* stem,
                                              const std::vector<Port>& ports);

}  // namespace mote::cli
