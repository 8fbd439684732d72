// A loaded model. Its steps fall into blocks: straight runs whose shapes can all be worked out on entry. Tensors that
// stay inside one block share the frame, at offsets that the planner chooses; the rest have their own heap memory.
#pragma once

#include "format/model_generated.h"
#include "runtime/core/heap.h"
#include "runtime/core/step.h"

namespace mote {

inline constexpr int kMaxOutputs = 8;
inline constexpr uint32_t kNoStep = ~uint32_t{0};
inline constexpr uint32_t kNoBuffer = ~uint32_t{0};

struct Buffer;

enum class Storage : uint8_t { kConstant, kFrame, kHeap };

// A tensor's memory always suits its shape, except that a frame tensor's does so only while its block is running.
struct TensorState : Tensor {
  Storage storage = Storage::kFrame;
  // A constant, or the result of an early step.
  bool is_early = false;
  bool is_input = false;
  // For an input: the caller has set it.
  bool is_given = false;
  // An input that an output feeds.
  bool is_state = false;
  // The kernel step that writes it, and the last step that reads it. An input or a loop variable has no `producer`.
  uint32_t producer = kNoStep;
  uint32_t last_reader = 0;
  // While its block is being placed: its index among the planner's buffers.
  uint32_t buffer = 0;
  size_t capacity = 0;
  // Model::clock when its shape, or an early tensor's elements, last changed. Zero until it first has a shape.
  uint64_t changed_at = 0;
};

struct StepState : Step {
  const fb::Step* source = nullptr;
  // Null for a control step.
  const Slot* kernel = nullptr;
  // The first step of its block.
  uint32_t block = 0;
  bool is_early = false;
  // Its shapes depend on data, so it is prepared on every visit.
  bool reads_data = false;
  // What a visit does: nothing, point its output at its input, or call the kernel.
  enum class Action : uint8_t { kSkip, kAlias, kRun } action = Action::kSkip;
  // While its block is being placed: its scratch's index among the planner's buffers.
  uint32_t scratch_buffer = 0;
  uint64_t prepared_at = 0;

  // The rest describe the block, on its first step.
  bool block_reads_data = false;
  uint32_t block_end = 0;
  // Model::frame_number when its tensors were placed; zero when they need placing.
  uint32_t placed_in = 0;
  uint64_t checked_at = 0;
};

// See runtime/core/state.h.
struct StateKeeper;
struct StatePair;

inline TensorState& state_of(Tensor* tensor) { return *static_cast<TensorState*>(tensor); }

}  // namespace mote

struct mote_model {
  const mote::fb::Model* file = nullptr;
  mote_options options = {};
  mote::Settings settings;
  mote::Heap heap;
  // The size of this structure and its arrays.
  size_t fixed_bytes = 0;

  mote::TensorState* tensors = nullptr;
  mote::StepState* steps = nullptr;
  uint32_t tensor_count = 0;
  uint32_t step_count = 0;

  uint8_t* frame = nullptr;
  size_t frame_bytes = 0;
  // Counts the times that the frame has moved.
  uint32_t frame_number = 1;
  // Ticks whenever a shape changes, so that an unchanged block is recognised with one comparison.
  uint64_t clock = 1;

  uint32_t next_step = 0;
  uint32_t loop_iterations = 0;
  enum class Phase : uint8_t { kIdle, kRunning, kFinished } phase = Phase::kIdle;
  // Tracing needs a step's inputs to survive it.
  bool allow_in_place = true;

  // Null for a model without state.
  const mote::StateKeeper* keeper = nullptr;
  mote::StatePair* state = nullptr;
  // How many of the file's pairs are in `state`.
  uint32_t linked_pairs = 0;
  // A run has finished, and its outputs have yet to become the state.
  bool state_is_due = false;
  // Runs neither change the state nor use up the values that were given for it.
  bool is_rehearsal = false;
};

namespace mote {

using Model = mote_model;

// Puts the node's name in front of the message. Returns `status`.
mote_status blame(const Model& model, uint32_t origin, mote_error* error, mote_status status);

// Takes memory from the heap, or reports MOTE_NEED_MEMORY through `error` and returns null.
uint8_t* take_memory(Model& model, uint64_t bytes, mote_error* error);

// Makes the frame at least this large. Its contents are lost if it has to move.
bool reserve_frame(Model& model, uint64_t bytes, mote_error* error);

// Changes only the shape, which the tensor's memory must suit.
void set_shape(Model& model, TensorState& tensor, const Tensor& shape);

// Frees a heap tensor's memory, and leaves it without elements.
void empty_tensor(Model& model, TensorState& tensor);

// Gives a tensor a shape and, on the heap, memory for it. With `keep`, its present elements survive.
bool reshape_tensor(Model& model, TensorState& tensor, const Tensor& shape, bool keep, mote_error* error);

bool copy_tensor(Model& model, const Tensor& from, TensorState& to, mote_error* error);

// Describes an input or an output to the caller, with its axes in the order of its port.
mote_status show(Model& model, const Tensor& source, mote_tensor* tensor, mote_error* error);

// The name of a port's dynamic dimension, or null.
const char* dim_name(const fb::Port* port, uint32_t axis);

// Whether an input may have this shape: the converter has relied on the dimensions that its port declares.
bool suits_port(const fb::Port& port, uint32_t part, const Shape& shape, mote_error* error);

// Makes the block that starts at step `begin` ready to run: shapes, early steps, and places in the frame.
mote_status plan_block(Model& model, uint32_t begin, mote_error* error);

// Adds to `count` buffers those of the frame tensors and the scratch of steps [begin, end), and returns the new count.
uint32_t list_buffers(const Model& model, uint32_t begin, uint32_t end, Buffer* buffers, uint32_t count);

// Calls a prepared step's kernel, on all threads if it has several tiles.
bool run_kernel(const Model& model, const StepState& step);

}  // namespace mote
