// What web/src needs to know of a model's state beyond <mote/mote.h>.
#include "runtime/core/state.h"

#include "web/runtime/exports.h"

namespace {

const mote::StatePair& pair_of(const mote_model& model, uint32_t input) {
  const mote::StatePair* pair = model.state;
  while (pair->to != model.file->inputs()->Get(input)) pair = pair->next;
  return *pair;
}

}  // namespace

extern "C" {

// As mote_cancel, even for a run that has finished.
[[clang::export_name("mote_web_undo")]] void mote_web_undo(mote_model* model) {
  model->state_is_due = false;
  mote_cancel(model);
}

// These two take a state input of numbers, in a model that has run.

// The value that the finished run began with, or else the one that the next run will.
[[clang::export_name("mote_state_read")]] mote_status mote_state_read(mote_model* model, uint32_t input,
                                                                      mote_tensor* tensor, mote_error* error) {
  return mote::show(*model, *pair_of(*model, input).input, tensor, error);
}

// What the finished run did to it: 0 for replaced, 1 for appended to or passed on, 2 for nothing. Fills in only the
// shape of `output`.
[[clang::export_name("mote_state_change")]] uint32_t mote_state_change(const mote_model* model, uint32_t input,
                                                                       mote_tensor* output) {
  const mote::StatePair& pair = pair_of(*model, input);
  const mote::Tensor shape = mote::with_axis_moved(*pair.output, 0, pair.axis);
  *output = {.type = static_cast<mote_type>(shape.type), .rank = shape.rank};
  __builtin_memcpy(output->dims, shape.dims, sizeof shape.dims);
  if (pair.result == nullptr) return 2;
  return pair.result->capacity == 0 && pair.result->data == pair.input->data ? 1 : 0;
}

}  // extern "C"
