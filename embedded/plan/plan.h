// A model that was checked, shaped and planned on the host. `mote firmware` writes these tables, and the executor only
// calls each kernel's `run`. They are compiled together with the runtime, so they are no file format.
#pragma once

#include "runtime/core/step.h"

namespace mote::plan {

inline constexpr uint16_t kNone = 0xffff;

struct TensorEntry {
  // Into the arena, or into Plan::data.
  uint32_t offset : 31;
  uint32_t in_arena : 1;
  // Into Plan::dims.
  uint16_t dims_at;
  uint8_t rank;
  Type type;
};

struct StepEntry {
  // Into Plan::data; the params at 0 are none.
  uint32_t params_at;
  uint32_t program_at;
  uint32_t scratch_at;
  uint32_t scratch_bytes;
  uint32_t tiles;
  // Its place among the model file's steps.
  uint16_t number;
  // Into Plan::slots.
  uint16_t kernel;
  uint16_t widen;
  uint16_t program_length;
  // How many of Plan::operands it takes: tensors for the first three, and then slots.
  uint8_t input_count;
  uint8_t program_input_count;
  uint8_t output_count;
  uint8_t helper_count;
};

struct Plan {
  // Weights, parameters and programs.
  const uint8_t* data;
  const int32_t* dims;
  const TensorEntry* tensors;
  // The inputs' tensors and the outputs', and then each step's operands in turn.
  const uint16_t* operands;
  const StepEntry* steps;
  const Slot* const* slots;
  uint16_t input_count;
  uint16_t output_count;
  uint16_t step_count;
  bool deterministic;
  uint32_t seed;
};

void describe(const Plan& plan, uint16_t index, uint8_t* arena, Tensor& tensor);

// Is told the number of each step once it has run.
using Observer = void (*)(uint32_t number);

// Returns 0, or one more than the number of the step that failed. `tensors` and `pointers` have room for the operands
// of any one step. `steps_before` counts the file's steps over earlier runs, which keys random numbers.
int run(const Plan& plan, uint8_t* arena, Tensor* tensors, Tensor** pointers, uint64_t steps_before, Observer observer);

}  // namespace mote::plan
