// Looks inside a loaded model, for the commands that report sizes and times.
#pragma once

#include "cli/command.h"
#include "cli/data/ports.h"

namespace mote::cli {

// Gives every input a value: from the NAME=FILE operands that follow MODEL, or else made up, in the shape that the
// model, --shape or --dim gives it. Returns the name of an input whose shape nothing fixes, and then sets none.
std::optional<std::string> set_example_inputs(convert::Session& session, const Arguments& arguments);
// Tells the user how to fix that input's shape.
std::string ask_for_shape(const std::string& input);

struct MemoryUse {
  uint64_t total = 0;
  // The part that intermediate tensors and scratch buffers share.
  uint64_t shared = 0;
  // The runtime's own tables. The rest is inputs, outputs and what control flow carries.
  uint64_t bookkeeping = 0;
};

// With the example inputs. Runs the model only where planning alone cannot tell.
std::optional<MemoryUse> estimate_memory(convert::Session& session, const Arguments& arguments, std::string& why_not);

struct StepFacts {
  // The kernel and any functions fused into it, or the kind of control step.
  std::string kernel;
  std::string node;
  std::string op;
  // Each constant counts for the first step that uses it.
  uint64_t weight_bytes = 0;
  // The rest are known once the step has been planned.
  std::optional<convert::Ints> output_shape;
  // Its variable operands, results and scratch.
  uint64_t working_bytes = 0;
  uint64_t multiply_adds = 0;
};

std::vector<StepFacts> describe_steps(const mote_model* model);
// The node's name and operator, short enough for a table.
std::string step_label(const StepFacts& step);

struct StepCost {
  double seconds = 0;
  uint64_t multiply_adds = 0;
};

// Runs the model once, a step at a time. A step inside a loop gets the sum of its visits.
std::vector<StepCost> time_steps(convert::Session& session);

// On a steady clock.
double now_in_seconds();

}  // namespace mote::cli
