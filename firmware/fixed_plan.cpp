#include "firmware/fixed_plan.h"

#include <algorithm>
#include <map>

#include "converter/host/fixed_layout.h"
#include "firmware/fixed_state.h"
#include "firmware/host/messages.h"
#include "firmware/labels.h"
#include "runtime/core/model.h"

namespace mote::firmware {
namespace {

using convert::Bytes;
using convert::kMostFixedTensors;

bool is_plain(const fb::Port& port) { return port.containers() == nullptr && port.type() != fb::Type::String; }

int all_inputs(const Step& step) { return step.input_count + step.program_input_count; }

class Planner {
 public:
  explicit Planner(convert::Session& session) : session_(session), model_(*session.model()) {}

  FixedPlan make() {
    layout_ = convert::lay_out_fixed(model_);
    for (const fb::Port* port : *model_.file->inputs())
      note_variable(*tensor_of(*port), text_of("input \"", port->name()->str(), "\""));
    plan_.arena_bytes = layout_.bytes;
    plan_.deterministic = model_.settings.deterministic;
    plan_.seed = model_.settings.seed;
    plan_.file_step_count = model_.step_count;
    plan_.input_count = static_cast<uint16_t>(model_.file->inputs()->size());
    plan_.output_count = static_cast<uint16_t>(model_.file->outputs()->size());
    plan_.slots.resize(model_.file->slots()->size());
    // Offset 0 stands for no parameters.
    plan_.data.resize(1);
    for (const auto* ports : {model_.file->inputs(), model_.file->outputs()}) {
      for (const fb::Port* port : *ports) plan_.operands.push_back(entry_for(tensor_of(*port)));
    }
    for (uint32_t time = 0; time < layout_.order.size(); ++time) {
      const uint32_t number = layout_.order[time];
      const StepState& step = model_.steps[number];
      if (step.needs.is_view || step.action != StepState::Action::kRun) continue;
      const size_t stored = plan_.data.size();
      add_step(step, layout_.scratch_offsets[number]);
      plan_.layers.push_back({number, plan_.data.size() - stored, layout_.bytes_in_use(time)});
    }
    for (auto* list : {&plan_.variables, &plan_.constants}) {
      std::stable_sort(list->begin(), list->end(), [](const auto& a, const auto& b) { return a.bytes > b.bytes; });
    }
    return std::move(plan_);
  }

 private:
  // Maps end with their values, and strings begin with their numbers.
  const TensorState* tensor_of(const fb::Port& port) const {
    return &model_.tensors[port.tensors()->Get(port.containers() != nullptr ? port.tensors()->size() - 1 : 0)];
  }
  uint32_t number_of(const StepState& step) const { return static_cast<uint32_t>(&step - model_.steps); }

  // Of a tensor outside the arena, which may be a view that has never run.
  const uint8_t* data_of(const TensorState& tensor) const {
    if (tensor.is_early) return tensor.as<uint8_t>();
    const StepState& view = model_.steps[tensor.producer];
    return data_of(state_of(view.inputs[0])) + view.needs.view_offset;
  }

  void note_variable(const Tensor& tensor, const std::string& role) {
    plan_.variables.push_back({text_of(role, ", ", describe(tensor)), tensor.bytes()});
  }

  static std::string describe(const Tensor& tensor) {
    return text_of(tensor.type, " ", convert::Ints(tensor.dims, tensor.dims + tensor.rank));
  }

  // Equal bytes are stored once.
  uint32_t store(const void* bytes, size_t count, size_t alignment) {
    if (count == 0) return 0;
    const std::string_view key(static_cast<const char*>(bytes), count);
    const auto [entry, is_new] = stored_.try_emplace({key, alignment}, round_up(plan_.data.size(), alignment));
    if (is_new) {
      plan_.data.resize(entry->second);
      plan_.data.insert(plan_.data.end(), key.begin(), key.end());
    }
    return static_cast<uint32_t>(entry->second);
  }

  uint16_t entry_for(const Tensor* tensor, const StepState* reader = nullptr) {
    if (tensor == nullptr) return plan::kNone;
    const auto [known, is_new] = entries_.try_emplace(tensor, plan_.tensors.size());
    if (!is_new) return known->second;

    plan::TensorEntry entry = {.rank = tensor->rank, .type = tensor->type};
    const auto& state = *static_cast<const TensorState*>(tensor);
    if (const auto offset = layout_.tensor_offsets[&state - model_.tensors]) {
      entry.offset = static_cast<uint32_t>(*offset);
      entry.in_arena = 1;
    } else {
      // Kernels may count on 16 bytes for packed weights, which are never short.
      entry.offset = store(data_of(state), tensor->bytes(), tensor->bytes() < 64 ? 8 : 16);
      const std::string user = reader != nullptr ? describe_step(session_, number_of(*reader)) : "the outputs";
      plan_.constants.push_back({text_of("a constant of ", user, ", ", describe(*tensor)), tensor->bytes()});
    }
    const int32_t* dims_end = tensor->dims + tensor->rank;
    const auto found = std::search(plan_.dims.begin(), plan_.dims.end(), tensor->dims, dims_end);
    entry.dims_at = static_cast<uint16_t>(found - plan_.dims.begin());
    if (found == plan_.dims.end()) plan_.dims.insert(plan_.dims.end(), tensor->dims, dims_end);
    plan_.tensors.push_back(entry);
    return known->second;
  }

  uint16_t use_slot(uint16_t index) {
    plan_.slots[index] = model_.file->slots()->Get(index)->c_str();
    return index;
  }

  void add_step(const StepState& step, uint64_t scratch_at) {
    const std::string name = describe_step(session_, number_of(step));
    for (int index = 0; index < step.output_count; ++index) note_variable(step.out(index), "the result of " + name);
    plan_.variables.push_back({"the scratch of " + name, step.needs.scratch_bytes});
    for (int index = 0; index < all_inputs(step); ++index)
      plan_.operands.push_back(entry_for(step.inputs[index], &step));
    for (int index = 0; index < step.output_count; ++index) plan_.operands.push_back(entry_for(step.outputs[index]));
    for (int index = 0; index < step.helper_count; ++index) plan_.operands.push_back(use_slot(step.helpers[index]));
    for (const Instruction& instruction : std::span(step.program, step.program_length)) use_slot(instruction.slot);
    plan_.steps.push_back({
        .params_at = store(step.params, step.params_bytes, 8),
        .program_at = store(step.program, step.program_length * sizeof(Instruction), alignof(Instruction)),
        .scratch_at = static_cast<uint32_t>(scratch_at),
        .scratch_bytes = step.needs.scratch_bytes,
        .tiles = step.needs.tiles,
        .number = static_cast<uint16_t>(number_of(step)),
        .kernel = use_slot(step.source->kernel()),
        .widen = step.widen != nullptr ? use_slot(step.source->widen()) : plan::kNone,
        .program_length = static_cast<uint16_t>(step.program_length),
        .input_count = step.input_count,
        .program_input_count = step.program_input_count,
        .output_count = step.output_count,
        .helper_count = step.helper_count,
    });
  }

  convert::Session& session_;
  Model& model_;
  FixedPlan plan_;
  convert::FixedLayout layout_;
  std::map<const Tensor*, uint16_t> entries_;
  std::map<std::pair<std::string_view, size_t>, size_t> stored_;
};

std::optional<std::string> obstacle_in_file(const convert::Session& session, Labels labels) {
  const Model& model = *session.model();
  for (const auto* ports : {model.file->inputs(), model.file->outputs()}) {
    for (uint32_t index = 0; index < ports->size(); ++index) {
      const fb::Port& port = *ports->Get(index);
      if (labels == Labels::kApart && ports == model.file->outputs() && labels_of(session, index)) continue;
      if (!is_plain(port)) return text_of("\"", port.name()->str(), "\" is not a tensor of numbers");
    }
  }
  for (const fb::Port* port : *model.file->inputs()) {
    const auto* dims = port->dims();
    if (dims == nullptr || std::any_of(dims->begin(), dims->end(), [](int32_t dim) { return dim < 0; })) {
      return text_of("input \"", port->name()->str(),
                     "\" has a dynamic shape, which --shape or --dim can fix when the ONNX file is converted");
    }
  }
  for (uint32_t number = 0; number < model.step_count; ++number) {
    const StepState& step = model.steps[number];
    if (step.kernel == nullptr) return describe_step(session, number) + " branches or loops";
    if (step.block != 0) return "the shape from " + describe_step(session, number) + " depends on data";
  }
  if (model.tensor_count > kMostFixedTensors) return text_of("it has more than ", kMostFixedTensors, " tensors");
  return {};
}

// Prepares every step for inputs of zeros. This also runs those that depend on shapes and constants alone, whose
// results then go into flash. A kernel may turn out to read sizes from an input, which no block of the file shows.
std::optional<std::string> obstacle_in_shapes(convert::Session& session) {
  Model& model = *session.model();
  mote_error error = {};
  convert::give_zeros(session);
  for (mote_status status = MOTE_NEED_MEMORY; model.step_count != 0 && status != MOTE_OK;) {
    status = plan_block(model, 0, &error);
    for (uint32_t number = 0; number < model.step_count; ++number) {
      const StepState& step = model.steps[number];
      for (int index = 0; index < step.input_count; ++index) {
        if ((step.read_inputs >> index & 1) == 0 || state_of(step.inputs[index]).is_early) continue;
        return "the shape from " + describe_step(session, number) + " depends on data";
      }
    }
    session.must_repeat(status, error);
  }
  return {};
}

}  // namespace

std::variant<FixedPlan, std::string> make_fixed_plan(convert::Session& session, Labels labels) {
  if (auto obstacle = obstacle_in_file(session, labels)) return *obstacle;
  if (auto obstacle = obstacle_in_shapes(session)) return *obstacle;
  FixedPlan plan = Planner(session).make();
  if (auto obstacle = add_state(plan, *session.model())) return *obstacle;
  return plan;
}

std::string describe_step(const convert::Session& session, uint32_t number) {
  const fb::Model& file = *session.model()->file;
  const uint32_t index = number < file.steps()->size() ? file.steps()->Get(number)->origin() : UINT32_MAX;
  const fb::Origin* origin =
      file.origins() != nullptr && index < file.origins()->size() ? file.origins()->Get(index) : nullptr;
  if (origin == nullptr || origin->op() == nullptr) return text_of("step ", number);
  if (origin->name() == nullptr) return text_of("step ", number, " (", origin->op()->str(), ")");
  return text_of("node \"", origin->name()->str(), "\" (", origin->op()->str(), ")");
}

}  // namespace mote::firmware
