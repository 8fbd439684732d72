#include "mote/trace.h"

#include "runtime/trace/inspector.h"

namespace mote {
namespace {

bool serves(const StepState& step, uint32_t origin) {
  for (uint32_t at = 0; at < step.program_length; ++at) {
    if (step.program[at].origin == origin) return true;
  }
  return step.source->origin() == origin;
}

// Whether only later steps of the same ONNX node read the finding's tensor.
bool is_private(const Model& model, const Finding& finding) {
  if (finding.tensor == nullptr) return false;
  bool is_read = false;
  for (uint32_t at = 0; at < model.step_count; ++at) {
    const StepState& step = model.steps[at];
    for (int index = 0; index < step.input_count + step.program_input_count; ++index) {
      if (step.inputs[index] != finding.tensor) continue;
      if (!serves(step, finding.origin)) return false;
      is_read = true;
    }
  }
  return is_read;
}

// Runs the model from its start to its end, looking at each step until there is a finding.
mote_status search(Model& model, Severity tolerated, Finding& finding, mote_error* error) {
  Finding suspect;
  mote_cancel(&model);
  mote_status status = MOTE_PAUSED;
  for (uint32_t at = 0; status == MOTE_PAUSED; at = model.next_step) {
    status = mote_step(&model, 1, error);
    if (finding || at == model.step_count || (status != MOTE_OK && status != MOTE_PAUSED)) continue;
    if (model.steps[at].action == StepState::Action::kSkip) continue;
    const Finding found = inspect(model, model.steps[at], tolerated, suspect);
    if (found) (is_private(model, found) ? suspect : finding) = found;
  }
  return status;
}

void allow_in_place(Model& model, bool allowed) {
  model.allow_in_place = allowed;
  // Every block is then placed again.
  ++model.frame_number;
}

void report(const Model& model, const Finding& finding, mote_nonfinite& found) {
  found = finding.report;
  const fb::Origin* origin = origin_of(model, finding.origin);
  found.node = origin != nullptr && origin->name() != nullptr ? origin->name()->c_str() : "";
  found.op = origin != nullptr && origin->op() != nullptr ? origin->op()->c_str() : "";
  if (origin == nullptr || origin->folded() == nullptr) return;
  found.folded_count = min<uint32_t>(origin->folded()->size(), MOTE_MAX_TRACED_NODES);
  for (uint32_t at = 0; at < found.folded_count; ++at) found.folded[at] = origin->folded()->Get(at)->c_str();
}

}  // namespace
}  // namespace mote

mote_status mote_trace(mote_model* model, mote_nonfinite* found, mote_error* error) {
  using mote::Severity;
  *found = {.node = "", .op = ""};
  model->is_rehearsal = true;
  if (model->allow_in_place) {
    mote_cancel(model);
    mote::allow_in_place(*model, false);
  }
  // A search starts afresh each time, so a plain run, which can resume, asks for the memory first.
  mote_status status = mote_run(model, error);
  mote::Finding finding;
  for (const Severity tolerated : {Severity::kFinite, Severity::kInfinite}) {
    if (status != MOTE_NEED_MEMORY && !finding) status = mote::search(*model, tolerated, finding, error);
  }
  model->is_rehearsal = false;
  if (status == MOTE_NEED_MEMORY) return status;
  mote::allow_in_place(*model, true);

  if (finding) mote::report(*model, finding, *found);
  if (model->keeper != nullptr) mote_cancel(model);
  return status;
}
