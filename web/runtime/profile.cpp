// What web/src/diagnose.js needs to time a run step by step.
#include "runtime/core/model.h"
#include "web/runtime/exports.h"

namespace {

const char* text_or_empty(const flatbuffers::String* text) { return text != nullptr ? text->c_str() : ""; }

}  // namespace

extern "C" {

// The step that a paused run does next.
[[clang::export_name("mote_profile_position")]] uint32_t mote_profile_position(const mote_model* model) {
  return model->phase == mote_model::Phase::kRunning ? model->next_step : 0;
}

// How far into the frame the step that has just run reached. The frame itself keeps the size of the largest run so far.
[[clang::export_name("mote_profile_frame")]] size_t mote_profile_frame(const mote_model* model, uint32_t index) {
  if (index >= model->step_count || model->steps[index].action != mote::StepState::Action::kRun) return 0;
  const mote::StepState& step = model->steps[index];
  const auto reach = [=](const void* place, size_t bytes) {
    const size_t offset = reinterpret_cast<uintptr_t>(place) - reinterpret_cast<uintptr_t>(model->frame);
    return bytes != 0 && offset < model->frame_bytes ? offset + bytes : 0;
  };
  size_t most =
      reach(step.scratch, size_t{step.needs.scratch_bytes} * (step.needs.tiles > 1 ? model->settings.threads : 1));
  for (int output = 0; output < step.output_count; ++output) {
    most = mote::max(most, reach(step.out(output).data, step.out(output).bytes()));
  }
  return most;
}

// All else that the present shapes need.
[[clang::export_name("mote_profile_lasting")]] size_t mote_profile_lasting(const mote_model* model) {
  size_t bytes = model->fixed_bytes;
  for (uint32_t index = 0; index < model->tensor_count; ++index) {
    const mote::TensorState& tensor = model->tensors[index];
    // One with no capacity is a window on another's memory.
    if (tensor.storage == mote::Storage::kHeap) bytes += mote::min(tensor.bytes(), tensor.capacity);
  }
  return bytes;
}

// False for a step that did no work when it was last visited.
[[clang::export_name("mote_profile_step")]] bool mote_profile_step(const mote_model* model, uint32_t index,
                                                                   mote_step_facts* facts) {
  if (index >= model->step_count) return false;
  const mote::StepState& step = model->steps[index];
  if (step.kernel == nullptr || step.action != mote::StepState::Action::kRun) return false;
  *facts = {static_cast<double>(step.needs.multiply_adds), "", "", step.kernel->name};
  const auto* origins = model->file->origins();
  if (origins != nullptr && step.source->origin() < origins->size()) {
    facts->node = text_or_empty(origins->Get(step.source->origin())->name());
    facts->op = text_or_empty(origins->Get(step.source->origin())->op());
  }
  return true;
}

}  // extern "C"
