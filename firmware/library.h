// A folder that other firmware can build against, with CMake, Zephyr or Arduino.
#pragma once

#include <map>

#include "firmware/fixed_plan.h"
#include "firmware/processor.h"

namespace mote::firmware {

struct LibraryModel {
  // Starts the names of its functions and, in capitals, its macros. A C identifier.
  std::string prefix;
  FixedPlan plan;
  std::unique_ptr<convert::Session> session;
};

// The contents of each file, by its path in the folder. `name` is a C identifier.
std::map<std::string, std::string> make_library(const std::string& name, const std::vector<LibraryModel>& models,
                                                const Processor& processor);

}  // namespace mote::firmware
