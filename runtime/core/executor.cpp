#include "runtime/core/state.h"

namespace mote {
namespace {

void run_tiles(void* job, uint32_t thread, uint32_t begin, uint32_t end) {
  const auto& shared = *static_cast<const StepState*>(job);
  Step step = shared;  // NOLINT(cppcoreguidelines-slicing): only the kernel's part differs between threads
  if (step.needs.scratch_bytes != 0) step.scratch += size_t{thread} * step.needs.scratch_bytes;
  step.error = nullptr;
  shared.kernel->run(step, begin, end);
}

mote_status append(Model& model, StepState& step, mote_error* error) {
  const Tensor& entry = step.in(0);
  TensorState& stack = state_of(step.outputs[0]);
  const size_t used = stack.bytes();
  Shape shape;
  const int first_axis = step.source->control() == fb::Control::AppendEach && entry.rank != 0;
  const auto entries = static_cast<int32_t>(entry.count(0, first_axis));
  shape.push(int64_t{stack.dims[0]} * (stack.rank != 0) + entries);
  for (int axis = first_axis; axis < entry.rank; ++axis) shape.push(entry.dims[axis]);

  Tensor longer = stack;
  Tensor* outputs[] = {&longer};
  Step resize = step;  // NOLINT(cppcoreguidelines-slicing): only its checks are wanted
  resize.outputs = outputs;
  if (!resize.set_output(0, entry.type, shape)) return MOTE_RUN_FAILED;
  Tensor earlier = longer;
  earlier.dims[0] -= entries;
  if (earlier.dims[0] != 0 && !earlier.same_shape(stack)) {
    step.fail("an iteration gave shape % after earlier ones stacked up to %", entry, stack);
    return MOTE_RUN_FAILED;
  }
  const size_t kept = earlier.dims[0] == 0 ? 0 : used;
  if (!reshape_tensor(model, stack, longer, kept != 0, error)) return MOTE_NEED_MEMORY;
  __builtin_memcpy(stack.as<uint8_t>() + kept, entry.data, entry.bytes());
  return MOTE_OK;
}

// On success, also moves on to the next step.
mote_status run_control(Model& model, StepState& step, mote_error* error) {
  uint32_t next = model.next_step + 1;
  switch (step.source->control()) {
    case fb::Control::Move:
      if (model.keeper != nullptr && model.keeper->pass_on(model, step.in(0), state_of(step.outputs[0]))) break;
      if (!copy_tensor(model, step.in(0), state_of(step.outputs[0]), error)) return MOTE_NEED_MEMORY;
      break;
    case fb::Control::Append:
    case fb::Control::AppendEach:
      if (const mote_status status = append(model, step, error); status != MOTE_OK) return status;
      break;
    case fb::Control::JumpUnless:
      if (!step.expect_count(0, Type::kBool, 1)) return MOTE_RUN_FAILED;
      if (*step.in(0).as<uint8_t>() != 0) break;
      [[fallthrough]];
    default:
      next = step.source->target();
  }
  if (next <= model.next_step && model.loop_iterations++ >= model.options.max_loop_iterations) {
    step.fail("loops ran beyond the limit of % iterations", model.options.max_loop_iterations);
    return MOTE_LIMIT_EXCEEDED;
  }
  model.next_step = next;
  return MOTE_OK;
}

bool has_all_inputs(const Model& model, mote_error* error) {
  for (const fb::Port* port : *model.file->inputs()) {
    for (const int32_t tensor : *port->tensors()) {
      if (model.tensors[tensor].is_given) continue;
      say(error, "input \"%\" was not given", port->name()->c_str());
      return false;
    }
  }
  return true;
}

mote_status begin_run(Model& model, mote_error* error) {
  model.phase = Model::Phase::kIdle;
  if (model.keeper != nullptr) {
    if (const mote_status status = model.keeper->before_run(model, error); status != MOTE_OK) return status;
  }
  if (!has_all_inputs(model, error)) return MOTE_INVALID_INPUT;
  model.phase = Model::Phase::kRunning;
  model.next_step = 0;
  model.loop_iterations = 0;
  return MOTE_OK;
}

mote_status run_steps(Model& model, uint32_t budget, mote_error* error) {
  for (; model.next_step < model.step_count; --budget) {
    if (budget == 0) return MOTE_PAUSED;
    StepState& step = model.steps[model.next_step];
    step.error = error;
    if (step.kernel == nullptr) {
      const mote_status status = run_control(model, step, error);
      if (status == MOTE_OK) continue;
      return status == MOTE_NEED_MEMORY ? status : blame(model, step.source->origin(), error, status);
    }
    if (step.block == model.next_step) {
      if (const mote_status status = plan_block(model, step.block, error); status != MOTE_OK) return status;
    }
    if (step.action == StepState::Action::kAlias) {
      step.outputs[0]->data = step.in(0).as<uint8_t>() + step.needs.view_offset;
    } else if (step.action == StepState::Action::kRun && !run_kernel(model, step)) {
      return blame(model, step.source->origin(), error, MOTE_RUN_FAILED);
    }
    ++model.settings.steps_run;
    ++model.next_step;
  }
  return model.keeper != nullptr ? model.keeper->after_run(model, error) : MOTE_OK;
}

}  // namespace

bool run_kernel(const Model& model, const StepState& step) {
  if (step.needs.tiles <= 1 || model.settings.threads == 1) return step.kernel->run(step, 0, step.needs.tiles);
  model.options.parallel_for(model.options.pool, run_tiles, const_cast<StepState*>(&step), step.needs.tiles);
  return true;
}

mote_status blame(const Model& model, uint32_t origin, mote_error* error, mote_status status) {
  const auto* origins = model.file->origins();
  if (error == nullptr || origins == nullptr || origin >= origins->size()) return status;
  const fb::Origin& node = *origins->Get(origin);
  if (node.op() == nullptr) return status;
  const mote_error cause = *error;
  error->message[0] = '\0';
  if (node.name() == nullptr) {
    say(error, "a % node: %", node.op()->c_str(), cause.message);
  } else {
    say(error, "node \"%\" (%): %", node.name()->c_str(), node.op()->c_str(), cause.message);
  }
  return status;
}

}  // namespace mote

using mote::Model;

mote_status mote_step(mote_model* model, uint32_t steps, mote_error* error) {
  if (error != nullptr) error->message[0] = '\0';
  mote_status status = model->phase == Model::Phase::kRunning ? MOTE_OK : mote::begin_run(*model, error);
  if (status == MOTE_OK) status = mote::run_steps(*model, steps, error);
  if (status == MOTE_OK) {
    model->phase = Model::Phase::kFinished;
  } else if (status != MOTE_PAUSED && status != MOTE_NEED_MEMORY) {
    mote_cancel(model);
  }
  return status;
}

mote_status mote_run(mote_model* model, mote_error* error) {
  mote_status status = MOTE_PAUSED;
  while (status == MOTE_PAUSED) status = mote_step(model, UINT32_MAX, error);
  return status;
}

void mote_cancel(mote_model* model) {
  model->phase = Model::Phase::kIdle;
  if (model->keeper != nullptr) model->keeper->settle(*model);
}
