#include "embedded/plan/plan.h"

#if defined(__ARM_FEATURE_MVE) && __ARM_FEATURE_MVE > 1 && !defined(MOTE_FLUSH_SUBNORMALS)
#error "Helium's float instructions flush subnormals: add +nomve.fp to -mcpu, or define MOTE_FLUSH_SUBNORMALS"
#endif

namespace mote::plan {

void describe(const Plan& plan, uint16_t index, uint8_t* arena, Tensor& tensor) {
  const TensorEntry& entry = plan.tensors[index];
  tensor.data = (entry.in_arena != 0 ? arena : const_cast<uint8_t*>(plan.data)) + entry.offset;
  tensor.rank = entry.rank;
  tensor.type = entry.type;
#pragma GCC unroll 8
  for (int32_t& dim : tensor.dims) dim = 0;
  const auto* dims = plan.dims + entry.dims_at;
  for (int axis = 0; axis < entry.rank; ++axis) tensor.dims[axis] = dims[axis];
}

int run(const Plan& plan, uint8_t* arena, Tensor* tensors, Tensor** pointers, uint64_t steps_before,
        Observer observer) {
  Settings settings = {.deterministic = plan.deterministic, .frugal = true, .seed = plan.seed};
  Step step;
  step.inputs = pointers;
  step.slots = plan.slots;
  step.settings = &settings;
  const uint16_t* operand = plan.operands + plan.input_count + plan.output_count;
  for (const StepEntry* entry = plan.steps; entry != plan.steps + plan.step_count; ++entry) {
    const int inputs = entry->input_count + entry->program_input_count;
    for (int index = 0; index < inputs + entry->output_count; ++index, ++operand) {
      pointers[index] = *operand != kNone ? &tensors[index] : nullptr;
      if (*operand != kNone) describe(plan, *operand, arena, tensors[index]);
    }
    step.outputs = pointers + inputs;
    step.input_count = entry->input_count;
    step.program_input_count = entry->program_input_count;
    step.output_count = entry->output_count;
    step.helper_count = entry->helper_count;
    step.helpers = operand;
    operand += entry->helper_count;
    step.params = entry->params_at != 0 ? plan.data + entry->params_at : nullptr;
    step.program = reinterpret_cast<const Instruction*>(plan.data + entry->program_at);
    step.program_length = entry->program_length;
    step.widen = entry->widen != kNone ? plan.slots[entry->widen] : nullptr;
    step.scratch = arena + entry->scratch_at;
    step.needs.scratch_bytes = entry->scratch_bytes;
    step.needs.tiles = entry->tiles;
    settings.steps_run = steps_before + entry->number;
    if (!plan.slots[entry->kernel]->run(step, 0, entry->tiles)) return entry->number + 1;
    if (observer != nullptr) observer(entry->number);
  }
  return 0;
}

}  // namespace mote::plan
