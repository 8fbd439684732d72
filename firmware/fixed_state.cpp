#include "firmware/fixed_state.h"

#include <algorithm>

#include "firmware/host/messages.h"
#include "format/contracts/movement.h"
#include "runtime/core/model.h"

namespace mote::firmware {
namespace {

// Moves all that lies in the arena from `begin` on.
void shift(FixedPlan& plan, uint64_t begin, uint64_t bytes) {
  for (plan::TensorEntry& tensor : plan.tensors) {
    if (tensor.in_arena != 0 && tensor.offset >= begin) tensor.offset += static_cast<uint32_t>(bytes);
  }
  for (plan::StepEntry& step : plan.steps) step.scratch_at += static_cast<uint32_t>(bytes);
  plan.arena_bytes += bytes;
}

const Tensor& tensor_of(const Model& model, const fb::Port* port) { return model.tensors[port->tensors()->Get(0)]; }

// A view copies when it is not where its input is.
plan::StepEntry copy_step(FixedPlan& plan, uint16_t number) {
  if (std::ranges::count(plan.slots, slot::view.name) == 0) plan.slots.emplace_back(slot::view.name);
  const auto kernel = static_cast<uint16_t>(std::ranges::find(plan.slots, slot::view.name) - plan.slots.begin());
  return {.tiles = 1, .number = number, .kernel = kernel, .widen = plan::kNone, .input_count = 1, .output_count = 1};
}

}  // namespace

std::optional<std::string> add_state(FixedPlan& plan, const Model& model) {
  if (model.file->state() == nullptr) return {};
  std::vector<uint64_t> offsets;
  for (const fb::State* pair : *model.file->state()) {
    const fb::Port* from = model.file->outputs()->Get(pair->output());
    const fb::Port* to = model.file->inputs()->Get(pair->input());
    if (pair->axis() != 0 || !tensor_of(model, from).same_shape(tensor_of(model, to))) {
      return text_of("output \"", from->name()->str(), "\" has another shape than the state \"", to->name()->str(),
                     "\"");
    }
    offsets.push_back(plan.state_bytes);
    plan.state_bytes += round_up(tensor_of(model, to).bytes(), Heap::kAlignment);
  }
  shift(plan, 0, plan.state_bytes);
  plan.variables.push_back({"the state", plan.state_bytes});
  std::ranges::stable_sort(plan.variables, std::greater(), &FixedPlan::Occupant::bytes);
  for (FixedPlan::Layer& layer : plan.layers) layer.live_bytes += plan.state_bytes;

  const plan::StepEntry first = copy_step(plan, plan.steps.empty() ? 0 : plan.steps.front().number);
  const plan::StepEntry last = copy_step(plan, plan.steps.empty() ? 0 : plan.steps.back().number);
  for (uint32_t index = 0; index < offsets.size(); ++index) {
    const fb::State& pair = *model.file->state()->Get(index);
    const uint16_t input = plan.operands[pair.input()];
    const uint16_t output = plan.operands[plan.input_count + pair.output()];
    const auto state = static_cast<uint16_t>(plan.tensors.size());
    plan.tensors.push_back(plan.tensors[input]);
    plan.tensors.back().offset = static_cast<uint32_t>(offsets[index]);
    // The caller reads and overrides the state itself.
    plan.operands[pair.input()] = state;
    plan.operands.insert(plan.operands.begin() + plan.input_count + plan.output_count, {state, input});
    plan.steps.insert(plan.steps.begin(), first);
    plan.operands.insert(plan.operands.end(), {output, state});
    plan.steps.push_back(last);
  }
  return {};
}

void share_arena(const std::vector<FixedPlan*>& plans) {
  uint64_t all_bytes = 0;
  for (FixedPlan* plan : plans) {
    plan->state_offset = all_bytes;
    all_bytes += plan->state_bytes;
  }
  for (FixedPlan* plan : plans) {
    shift(*plan, plan->state_bytes, all_bytes - plan->state_bytes - plan->state_offset);
    shift(*plan, 0, plan->state_offset);
  }
}

}  // namespace mote::firmware
