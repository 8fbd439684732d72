// Plans a model with static shapes on the host, so that a board has only to call its kernels.
#pragma once

#include <variant>

#include "converter/host/session.h"
#include "embedded/plan/plan.h"

namespace mote::firmware {

// The tables of plan::Plan.
struct FixedPlan {
  struct Occupant {
    // As `the result of node "conv1" (Conv), int8 [1, 48, 48, 16]`.
    std::string description;
    uint64_t bytes = 0;
  };

  struct Layer {
    // Among the file's steps.
    uint32_t number = 0;
    // What it is the first to use of `data`, and all that the arena holds while it runs.
    uint64_t weight_bytes = 0;
    uint64_t live_bytes = 0;
  };

  convert::Bytes data;
  std::vector<int32_t> dims;
  std::vector<plan::TensorEntry> tensors;
  std::vector<uint16_t> operands;
  std::vector<plan::StepEntry> steps;
  // Empty where only planning needed the slot.
  std::vector<std::string> slots;
  uint16_t input_count = 0;
  uint16_t output_count = 0;
  uint32_t file_step_count = 0;
  bool deterministic = false;
  uint32_t seed = 0;

  uint64_t arena_bytes = 0;
  // The part of the arena that must last from one run to the next.
  uint64_t state_offset = 0;
  uint64_t state_bytes = 0;
  // What the arena and `data` hold, largest first.
  std::vector<Occupant> variables;
  std::vector<Occupant> constants;
  // In the order in which they run.
  std::vector<Layer> layers;
};

// Whether an output may be maps or strings, whose labels the caller then keeps apart: see firmware/labels.h.
enum class Labels : uint8_t { kRefused, kApart };

// The plan, or the reason why the model cannot have one. The session must be frugal; its inputs are overwritten.
std::variant<FixedPlan, std::string> make_fixed_plan(convert::Session& session, Labels labels = Labels::kRefused);

// As `node "conv1" (Conv)`, for a step of the file.
std::string describe_step(const convert::Session& session, uint32_t number);

}  // namespace mote::firmware
