// The C functions and macros through which other firmware runs a model.
#pragma once

#include "firmware/fixed_plan.h"

namespace mote::firmware {

struct LibraryModel {
  // Starts the names of its functions and, in capitals, its macros. A C identifier.
  std::string prefix;
  FixedPlan plan;
  std::unique_ptr<convert::Session> session;
  // Whether it can run on a blob of other weights.
  bool is_replaceable = false;
};

struct Interface {
  // For the header, in C.
  std::string declarations;
  // In C++.
  std::string definitions;

  void add(const std::string& signature, const std::string& body);
};

// Its definitions are a whole source, with the model in it.
Interface interface_of(const LibraryModel& model);

bool is_state(const LibraryModel& model, uint32_t input);

std::string in_capitals(std::string text);

}  // namespace mote::firmware
