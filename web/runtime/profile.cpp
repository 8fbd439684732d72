// What web/src/diagnose.js needs to time a run step by step.
#include "runtime/core/model.h"

namespace {

struct StepFacts {
  double multiply_adds;
  const char* node;
  const char* op;
  const char* kernel;
};

const char* text_or_empty(const flatbuffers::String* text) { return text != nullptr ? text->c_str() : ""; }

}  // namespace

extern "C" {

// The step that a paused run does next.
[[clang::export_name("mote_profile_position")]] uint32_t mote_profile_position(const mote_model* model) {
  return model->phase == mote_model::Phase::kRunning ? model->next_step : 0;
}

// False for a step that did no work when it was last visited.
[[clang::export_name("mote_profile_step")]] bool mote_profile_step(const mote_model* model, uint32_t index,
                                                                   StepFacts* facts) {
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
