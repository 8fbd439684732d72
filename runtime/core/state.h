// State: outputs that become inputs of the next run. The executor reaches all of it through one slot, `state`, so a
// build for models without state leaves it out.
#pragma once

#include "runtime/core/model.h"

namespace mote {

// One tensor of an output and of the input that it becomes. Between runs the state is in `input`. A run changes
// nothing there, and the next call after it has finished exchanges the two tensors' memory, which cannot fail.
struct StatePair {
  StatePair* next = nullptr;
  TensorState* input = nullptr;
  TensorState* output = nullptr;
  const fb::Port* from = nullptr;
  const fb::Port* to = nullptr;
  // As in fb::State.
  uint8_t axis = 0;
  bool keeps_if_empty = false;

  // `input` holds a value for one run, the caller's or zeros, and `saved` holds the state meanwhile.
  bool is_overridden = false;
  // The caller's value still has `axis` where the port has it.
  bool is_in_port_order = false;
  TensorState saved;
  // A copy of an output whose memory the input cannot have, such as a constant or another input.
  TensorState staged;
  // Where the finished run left the next state: `output`, `staged`, or null when there is no new one.
  TensorState* result = nullptr;
  // The step that has appended to `input` in this run.
  const Step* extender = nullptr;
};

struct StateKeeper {
  // Whether the file's pairs are well formed.
  bool (*accepts)(const Model& model);
  mote_status (*add_pair)(Model& model, uint32_t output, uint32_t input, mote_error* error);
  // The caller is about to give `input` this shape.
  mote_status (*before_input)(Model& model, TensorState& input, const Tensor& shape, mote_error* error);
  mote_status (*before_run)(Model& model, mote_error* error);
  // Gives output 0 its shape, for a step with Needs::extends: in its input's memory, if that is state.
  bool (*extend)(Model& model, StepState& step, const Tensor& shape, mote_error* error);
  // Carries out a move without copying, if it only hands the state on to its own output.
  bool (*pass_on)(Model& model, const Tensor& from, TensorState& to);
  mote_status (*after_run)(Model& model, mote_error* error);
  // Takes on a finished run's state, or else forgets the values that were given for an unfinished one.
  void (*settle)(Model& model);
  // Turns `view`, a copy of `tensor`, to the axis order of its port. The elements may then be in the frame.
  mote_status (*in_port_order)(Model& model, const Tensor* tensor, Tensor& view, mote_error* error);
  void (*reset)(Model& model);
  // Frees all but the state, which it moves to the start of the heap.
  void (*compact)(Model& model);
};

// `tensor` with axis `from` moved to `to`, one of which is 0.
Tensor with_axis_moved(const Tensor& tensor, int from, int to);

// Sets Model::keeper, and tells whether this build has one.
bool find_keeper(Model& model);

}  // namespace mote
