// State in a fixed plan. It lies at the start of the arena, apart from all that a run overwrites. The first steps copy
// it to the inputs and the last ones copy the outputs to it, so it changes at once, and only in a run that succeeds.
#pragma once

#include <optional>
#include <string>

#include "firmware/fixed_plan.h"

namespace mote::firmware {

// Adds the file's pairs to a plan that treats them as any other ports, or gives the reason why it cannot.
std::optional<std::string> add_state(FixedPlan& plan, const mote_model& model);

// For models that take turns in one arena: puts their states side by side, and the rest of each behind them all.
void share_arena(const std::vector<FixedPlan*>& plans);

}  // namespace mote::firmware
