#include "firmware/fixed_plan.h"

#include <algorithm>
#include <map>

#include "firmware/arena_layout.h"
#include "firmware/fixed_state.h"
#include "firmware/host/messages.h"
#include "firmware/labels.h"
#include "runtime/core/model.h"

namespace mote::firmware {
namespace {

using convert::Bytes;

// So that every index fits the tables' 16 bits, even with eight dimensions a tensor.
constexpr uint32_t kMostTensors = plan::kNone / kMaxRank;

bool is_plain(const fb::Port& port) { return port.containers() == nullptr && port.type() != fb::Type::String; }

int all_inputs(const Step& step) { return step.input_count + step.program_input_count; }

class Planner {
 public:
  explicit Planner(convert::Session& session) : session_(session), model_(*session.model()) {}

  FixedPlan make() {
    describe_problem();
    layout_ = lay_out_arena(problem_);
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
    for (const size_t index : layout_.order) {
      const size_t stored = plan_.data.size();
      add_step(*running_[index], layout_.scratch_offsets[index]);
      plan_.layers.push_back(
          {number_of(*running_[index]), plan_.data.size() - stored, layout_.live_bytes[plan_.layers.size()]});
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

  // A view is the tensor that it looks at.
  const Tensor* owner_of(const Tensor* tensor) const {
    const auto found = viewed_.find(tensor);
    return found != viewed_.end() ? found->second : tensor;
  }

  std::optional<size_t> variable_of(const Tensor* tensor) const {
    const auto found = variables_.find(owner_of(tensor));
    return found != variables_.end() ? std::optional(found->second) : std::nullopt;
  }

  size_t add_variable(const Tensor* tensor, const std::string& role) {
    plan_.variables.push_back({text_of(role, ", ", describe(*tensor)), tensor->bytes()});
    problem_.tensor_bytes.push_back(tensor->bytes());
    return variables_[tensor] = problem_.tensor_bytes.size() - 1;
  }

  static std::string describe(const Tensor& tensor) {
    return text_of(tensor.type, " ", convert::Ints(tensor.dims, tensor.dims + tensor.rank));
  }

  void describe_problem() {
    for (const fb::Port* port : *model_.file->inputs()) {
      problem_.inputs.push_back(add_variable(tensor_of(*port), text_of("input \"", port->name()->str(), "\"")));
    }
    for (const StepState& step : std::span(model_.steps, model_.step_count)) {
      if (step.is_early) continue;
      if (step.needs.is_view) {
        viewed_[step.outputs[0]] = owner_of(step.inputs[0]);
      } else if (step.action == StepState::Action::kRun) {
        running_.push_back(&step);
        problem_.steps.push_back(describe(step));
      }
    }
    for (const fb::Port* port : *model_.file->outputs()) {
      if (const auto variable = variable_of(tensor_of(*port))) problem_.outputs.push_back(*variable);
    }
  }

  ArenaProblem::Step describe(const StepState& step) {
    ArenaProblem::Step result = {.scratch_bytes = step.needs.scratch_bytes};
    std::map<size_t, bool> overwritable;
    for (int index = 0; index < all_inputs(step); ++index) {
      const auto variable = variable_of(step.inputs[index]);
      if (!variable) continue;
      const size_t bytes = step.inputs[index]->bytes();
      const bool fits = bytes == step.out().bytes() ||
                        (bytes > step.out().bytes() && step.kernel->overwrites == Overwrites::kLargerFirst);
      // The kernel must allow it for every operand that is this variable.
      overwritable.try_emplace(*variable, true).first->second &= fits && (step.needs.in_place >> index & 1) != 0;
    }
    for (const auto& [variable, allowed] : overwritable) {
      result.reads.push_back(variable);
      if (allowed) result.may_overwrite.push_back(variable);
    }
    const std::string name = describe_step(session_, number_of(step));
    for (int index = 0; index < step.output_count; ++index) {
      result.writes.push_back(add_variable(step.outputs[index], "the result of " + name));
    }
    plan_.variables.push_back({"the scratch of " + name, step.needs.scratch_bytes});
    return result;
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
    if (const auto variable = variable_of(tensor)) {
      entry.offset = static_cast<uint32_t>(layout_.tensor_offsets[*variable]);
      entry.in_arena = 1;
    } else {
      // Kernels may count on 16 bytes for packed weights, which are never short.
      entry.offset = store(owner_of(tensor)->data, tensor->bytes(), tensor->bytes() < 64 ? 8 : 16);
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
  ArenaProblem problem_;
  ArenaLayout layout_;
  // The steps of problem_.
  std::vector<const StepState*> running_;
  std::map<const Tensor*, const Tensor*> viewed_;
  std::map<const Tensor*, size_t> variables_;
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
      return text_of("input \"", port->name()->str(), "\" has a dynamic shape, which --shape or --dim can fix");
    }
  }
  for (uint32_t number = 0; number < model.step_count; ++number) {
    const StepState& step = model.steps[number];
    if (step.kernel == nullptr) return describe_step(session, number) + " branches or loops";
    if (step.block != 0) return "the shape from " + describe_step(session, number) + " depends on data";
  }
  if (model.tensor_count > kMostTensors) return text_of("it has more than ", kMostTensors, " tensors");
  return {};
}

// Prepares every step for inputs of zeros. This also runs those that depend on shapes and constants alone, whose
// results then go into flash. A kernel may turn out to read sizes from an input, which no block of the file shows.
std::optional<std::string> obstacle_in_shapes(convert::Session& session) {
  Model& model = *session.model();
  mote_error error = {};
  for (uint32_t index = 0; index < model.file->inputs()->size(); ++index) {
    const auto& dims = *model.file->inputs()->Get(index)->dims();
    const auto rank = static_cast<int32_t>(dims.size());
    mote_tensor tensor;
    while (session.must_repeat(mote_set_input(&model, index, 0, rank, dims.data(), &tensor, &error), error)) {
    }
    std::fill_n(static_cast<uint8_t*>(tensor.data), tensor.bytes, 0);
  }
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
