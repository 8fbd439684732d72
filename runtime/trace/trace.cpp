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

// In order of importance: an infinity may be a harmless mask, but if it becomes a NaN it is the cause.
enum Kind : uint8_t { kFreshNaN, kInfinity, kNaNOfInfinity, kKinds };
constexpr Fault kFaults[kKinds] = {{Severity::kFinite, Severity::kNaN},
                                   {Severity::kFinite, Severity::kInfinite},
                                   {Severity::kInfinite, Severity::kNaN}};

// Runs the model from its start to its end, and keeps the first finding of each kind.
mote_status search(Model& model, Finding (&findings)[kKinds], mote_error* error) {
  Finding suspects[2];
  mote_cancel(&model);
  mote_status status = MOTE_PAUSED;
  for (uint32_t at = 0; status == MOTE_PAUSED; at = model.next_step) {
    status = mote_step(&model, 1, error);
    if (at == model.step_count || (status != MOTE_OK && status != MOTE_PAUSED)) continue;
    if (model.steps[at].action == StepState::Action::kSkip) continue;
    for (int kind = 0; kind < (findings[kFreshNaN] ? kNaNOfInfinity : kKinds); ++kind) {
      if (findings[kind]) continue;
      Finding& suspect = suspects[kind == kNaNOfInfinity ? 1 : 0];
      const Finding found = inspect(model, model.steps[at], kFaults[kind], suspect);
      if (found) (is_private(model, found) ? suspect : findings[kind]) = found;
    }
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
  const fb::Origin* origin = finding ? origin_of(model, finding.origin) : nullptr;
  found.node = origin != nullptr && origin->name() != nullptr ? origin->name()->c_str() : "";
  found.op = origin != nullptr && origin->op() != nullptr ? origin->op()->c_str() : "";
  if (origin == nullptr || origin->folded() == nullptr) return;
  found.folded_count = min<uint32_t>(origin->folded()->size(), MOTE_MAX_TRACED_NODES);
  for (uint32_t at = 0; at < found.folded_count; ++at) found.folded[at] = origin->folded()->Get(at)->c_str();
}

}  // namespace
}  // namespace mote

mote_status mote_trace(mote_model* model, mote_nonfinite* found, mote_error* error) {
  mote_nonfinite both[2];
  const mote_status status = mote_trace_both(model, both, error);
  *found = both[0];
  return status;
}

mote_status mote_trace_both(mote_model* model, mote_nonfinite found[2], mote_error* error) {
  found[0] = found[1] = {.node = "", .op = ""};
  model->is_rehearsal = true;
  if (model->allow_in_place) {
    mote_cancel(model);
    mote::allow_in_place(*model, false);
  }
  // A search starts afresh each time, so a plain run, which can resume, asks for the memory first.
  mote_status status = mote_run(model, error);
  mote::Finding findings[mote::kKinds];
  if (status != MOTE_NEED_MEMORY) status = mote::search(*model, findings, error);
  model->is_rehearsal = false;
  if (status == MOTE_NEED_MEMORY) return status;
  mote::allow_in_place(*model, true);

  const auto& [fresh_nan, infinity, later_nan] = findings;
  const mote::Finding& nan = fresh_nan ? fresh_nan : later_nan;
  const bool is_one_node = fresh_nan && infinity && fresh_nan.origin == infinity.origin;
  const bool nan_leads = is_one_node ? fresh_nan.order < infinity.order : fresh_nan || !infinity;
  mote::report(*model, nan_leads ? nan : infinity, found[0]);
  mote::report(*model, nan_leads ? infinity : nan, found[1]);
  if (model->keeper != nullptr) mote_cancel(model);
  return status;
}
