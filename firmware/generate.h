// The C++ sources that hold a model.
#pragma once

#include "firmware/fixed_plan.h"

namespace mote::firmware {

// Defines, with C linkage, NAME_plan, `int NAME_run(void* arena)`, and NAME_run_plan for that plan or one like it.
std::string plan_source(const FixedPlan& plan, const std::string& name);
// That of NAME_plan. Without tables, it names none that a blob of weights holds.
std::string plan_initializer(const FixedPlan& plan, const std::string& name, bool with_tables);

// What embedded/firmware/engine_fixed.cpp, and engine_complete.cpp, expect. The latter includes "image_slots.def".
std::string fixed_image_source(const FixedPlan& plan, const convert::Session& session);
std::string complete_image_source(const convert::Session& session);
std::string slot_list(const convert::Session& session);

// By which the command knows that a board holds this model.
uint32_t model_checksum(const convert::Session& session);

}  // namespace mote::firmware
