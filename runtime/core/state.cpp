#include "runtime/core/state.h"

#include <new>

#include "format/contracts/state.h"
#include "runtime/core/text.h"

namespace mote {
namespace {

StatePair* pair_of_input(const Model& model, const Tensor* input) {
  StatePair* pair = model.state;
  while (pair != nullptr && pair->input != input) pair = pair->next;
  return pair;
}

bool can_pair(const Model& model, uint32_t output, uint32_t input) {
  if (output >= model.file->outputs()->size() || input >= model.file->inputs()->size()) return false;
  const fb::Port& from = *model.file->outputs()->Get(output);
  const fb::Port& to = *model.file->inputs()->Get(input);
  bool suits = from.containers() == nullptr && to.containers() == nullptr && from.type() == to.type() &&
               from.tensors()->size() == to.tensors()->size();
  for (uint32_t part = 0; suits && part < to.tensors()->size(); ++part) {
    suits = model.tensors[from.tensors()->Get(part)].type == model.tensors[to.tensors()->Get(part)].type;
  }
  return suits;
}

bool accepts(const Model& model) {
  for (const fb::State* state : *model.file->state()) {
    if (!can_pair(model, state->output(), state->input())) return false;
  }
  return true;
}

mote_status link(Model& model, const fb::State& state, mote_error* error) {
  const fb::Port* from = model.file->outputs()->Get(state.output());
  const fb::Port* to = model.file->inputs()->Get(state.input());
  for (uint32_t part = 0; part < to->tensors()->size(); ++part) {
    TensorState* input = &model.tensors[to->tensors()->Get(part)];
    if (input->is_state) continue;
    uint8_t* memory = take_memory(model, round_up(sizeof(StatePair), Heap::kAlignment), error);
    if (memory == nullptr) return MOTE_NEED_MEMORY;
    auto* pair = new (memory) StatePair{.next = model.state,
                                        .input = input,
                                        .output = &model.tensors[from->tensors()->Get(part)],
                                        .from = from,
                                        .to = to,
                                        .axis = state.axis(),
                                        .keeps_if_empty = state.keeps_if_empty()};
    pair->saved.type = input->type;
    pair->saved.storage = Storage::kHeap;
    empty_tensor(model, pair->saved);
    pair->staged = pair->saved;
    input->is_state = true;
    model.state = pair;
  }
  return MOTE_OK;
}

// The file's pairs are set up at their first use, where a call can ask for memory.
mote_status link_stored_pairs(Model& model, mote_error* error) {
  const auto* stored = model.file->state();
  for (; stored != nullptr && model.linked_pairs < stored->size(); ++model.linked_pairs) {
    const mote_status status = link(model, *stored->Get(model.linked_pairs), error);
    if (status != MOTE_OK) return status;
  }
  return MOTE_OK;
}

mote_status add_pair(Model& model, uint32_t output, uint32_t input, mote_error* error) {
  if (const mote_status status = link_stored_pairs(model, error); status != MOTE_OK) return status;
  if (can_pair(model, output, input)) {
    const StatePair* earlier =
        pair_of_input(model, &model.tensors[model.file->inputs()->Get(input)->tensors()->Get(0)]);
    if (earlier == nullptr || earlier->from == model.file->outputs()->Get(output)) {
      return link(model, fb::State(output, input, 0, false), error);
    }
  }
  say(error, "state must pair two tensors of one type, once, unlike output % and input %", output, input);
  return MOTE_INVALID_INPUT;
}

// Exchanges two heap tensors' shapes and memory. Only a change of shape makes the steps be prepared again.
void exchange(Model& model, TensorState& a, TensorState& b) {
  const TensorState old_a = a;
  const bool is_change = !a.same_shape(b) || a.changed_at == 0;
  static_cast<Tensor&>(a) = b;
  a.capacity = b.capacity;
  a.is_given = b.is_given;
  static_cast<Tensor&>(b) = old_a;
  b.capacity = old_a.capacity;
  b.is_given = old_a.is_given;
  if (is_change) a.changed_at = b.changed_at = ++model.clock;
}

// Makes `tensor` a window on memory that is another's. With no capacity, it takes its own before it is next written.
void borrow(Model& model, TensorState& tensor, void* data, const Tensor& shape) {
  model.heap.give_back(tensor.data, tensor.capacity);
  tensor.capacity = 0;
  tensor.data = data;
  set_shape(model, tensor, shape);
}

// Copies `tensor` to the frame, which holds nothing between runs, with an axis moved, and describes the copy.
bool move_axis_into_frame(Model& model, Tensor& tensor, int from, int to, mote_error* error) {
  const Tensor source = tensor;
  if (!reserve_frame(model, round_up(source.bytes() + 1, Heap::kAlignment), error)) return false;
  tensor = with_axis_moved(source, from, to);
  tensor.data = model.frame;
  if (source.bytes() == 0) return true;
  const int last = max(from, to) < source.rank ? max(from, to) : -1;
  const size_t columns = last < 0 ? 1 : source.count(from == 0 ? 1 : last, last + 1);
  const size_t rows = source.count(0, last + 1) / columns;
  const size_t bytes = source.bytes() / (rows * columns);
  for (size_t at = 0; at < rows * columns; ++at) {
    __builtin_memcpy(model.frame + (at % columns * rows + at / columns) * bytes, source.as<uint8_t>() + at * bytes,
                     bytes);
  }
  return true;
}

void commit(Model& model, StatePair& pair) {
  TensorState& input = *pair.input;
  if (pair.result != nullptr && pair.result->data == input.data && pair.result->capacity == 0) {
    set_shape(model, input, *pair.result);
  } else if (pair.result != nullptr) {
    exchange(model, input, *pair.result);
  }
  input.is_given = true;
  pair.saved.is_given = false;
  // Memory is held for the next override only while the state keeps one shape.
  if (!pair.saved.same_shape(input)) empty_tensor(model, pair.saved);
}

void settle(Model& model) {
  if (model.is_rehearsal && !model.state_is_due) return;
  for (StatePair* pair = model.state; pair != nullptr; pair = pair->next) {
    if (model.state_is_due) {
      commit(model, *pair);
    } else if (pair->is_overridden) {
      exchange(model, *pair->input, pair->saved);
      pair->saved.is_given = false;
    }
    pair->is_overridden = pair->is_in_port_order = false;
  }
  model.state_is_due = false;
}

mote_status before_input(Model& model, TensorState& input, const Tensor& shape, mote_error* error) {
  if (const mote_status status = link_stored_pairs(model, error); status != MOTE_OK) return status;
  StatePair* pair = pair_of_input(model, &input);
  if (pair == nullptr) return MOTE_OK;
  if (!pair->is_overridden) {
    // As for any input, the contents last while the shape does.
    if (input.is_given && pair->axis == 0 && input.same_shape(shape) && !copy_tensor(model, input, pair->saved, error))
      return MOTE_NEED_MEMORY;
    exchange(model, input, pair->saved);
  }
  pair->is_overridden = true;
  pair->is_in_port_order = pair->axis != 0;
  return MOTE_OK;
}

bool is_named(const char* name, const char* other) { return other != nullptr && same_text(name, other); }

// An open dimension of the first state is as large as its namesake in another input. Without one it is 1, or 0 where
// the output calls it something else, as that of a growing cache does.
int32_t first_size(const Model& model, const StatePair& pair, uint32_t axis) {
  const int32_t declared = pair.to->dims()->Get(axis);
  if (declared >= 0) return declared;
  const char* name = dim_name(pair.to, axis);
  if (name == nullptr) return pair.axis != 0 && axis == pair.axis ? 0 : 1;
  for (const fb::Port* port : *model.file->inputs()) {
    const TensorState& other = model.tensors[port->tensors()->Get(0)];
    if (!other.is_given || port->containers() != nullptr || other.is_state) continue;
    for (uint32_t at = 0; at < other.rank; ++at) {
      if (is_named(name, dim_name(port, at))) return other.dims[at];
    }
  }
  return is_named(name, dim_name(pair.from, axis)) ? 1 : 0;
}

bool is_first_part(const Model& model, const StatePair& pair) {
  return pair.input == &model.tensors[pair.to->tensors()->Get(0)];
}

mote_status start_at_zero(Model& model, StatePair& pair, mote_error* error) {
  Tensor zeros = {.type = pair.input->type};
  if (!is_first_part(model, pair)) {
    // The table of a tensor of strings, with the empty one.
    zeros.rank = 2;
    zeros.dims[0] = zeros.dims[1] = 1;
  } else if (pair.to->dims() != nullptr) {
    for (; zeros.rank < pair.to->dims()->size(); ++zeros.rank)
      zeros.dims[zeros.rank] = first_size(model, pair, zeros.rank);
  }
  if (!Shape(zeros).fits(zeros.type)) {
    say(error, "input \"%\" would start with shape %, beyond the limit of 2 GiB", pair.to->name()->c_str(), zeros);
    return MOTE_INVALID_INPUT;
  }
  if (!reshape_tensor(model, *pair.input, with_axis_moved(zeros, pair.axis, 0), false, error)) return MOTE_NEED_MEMORY;
  __builtin_memset(pair.input->data, 0, zeros.bytes());
  pair.input->is_given = pair.is_overridden = true;
  return MOTE_OK;
}

mote_status before_run(Model& model, mote_error* error) {
  if (model.state_is_due) settle(model);
  mote_status status = link_stored_pairs(model, error);
  for (StatePair* pair = model.state; pair != nullptr && status == MOTE_OK; pair = pair->next) {
    TensorState& input = *pair->input;
    pair->extender = nullptr;
    if (!input.is_given) {
      if (!pair->is_overridden) status = start_at_zero(model, *pair, error);
    } else if (pair->is_in_port_order) {
      Tensor stored = input;  // NOLINT(cppcoreguidelines-slicing): only the shape and the place
      if (!move_axis_into_frame(model, stored, pair->axis, 0, error)) return MOTE_NEED_MEMORY;
      __builtin_memcpy(input.data, stored.data, stored.bytes());
      set_shape(model, input, stored);
      pair->is_in_port_order = false;
    } else if (is_first_part(model, *pair) && !suits_port(*pair->to, 0, with_axis_moved(input, 0, pair->axis), error)) {
      status = MOTE_INVALID_INPUT;
    }
  }
  return status;
}

// Moves a state input to more memory, and with it every tensor that looks at it.
bool grow(Model& model, TensorState& input, size_t bytes, mote_error* error) {
  // By a quarter, so that over its life a cache is copied only a few times.
  const size_t capacity = round_up(min(bytes + bytes / 4, kMaxTensorBytes), Heap::kAlignment);
  uint8_t* memory = take_memory(model, capacity, error);
  if (memory == nullptr) return false;
  void* old = input.data;
  __builtin_memcpy(memory, old, input.bytes());
  for (uint32_t index = 0; input.capacity != 0 && index < model.tensor_count; ++index) {
    TensorState& window = model.tensors[index];
    if (window.data == old && window.capacity == 0) window.data = memory;
  }
  model.heap.give_back(old, input.capacity);
  input.data = memory;
  input.capacity = capacity;
  return true;
}

bool extend(Model& model, StepState& step, const Tensor& shape, mote_error* error) {
  TensorState& output = state_of(step.outputs[0]);
  StatePair* pair = pair_of_input(model, step.inputs[0]);
  // The room behind the state has space for one continuation.
  const bool is_free = pair != nullptr && (pair->extender == nullptr || pair->extender == &step);
  if (!is_free || output.storage != Storage::kHeap) return reshape_tensor(model, output, shape, false, error);
  if (shape.bytes() > pair->input->capacity && !grow(model, *pair->input, shape.bytes(), error)) return false;
  pair->extender = &step;
  // The state may be elsewhere by the next visit, in the same shape.
  step.reads_data = true;
  borrow(model, output, pair->input->data, shape);
  return true;
}

bool pass_on(Model& model, const Tensor& from, TensorState& to) {
  for (const StatePair* pair = model.state; pair != nullptr; pair = pair->next) {
    if (pair->output != &to || from.data != pair->input->data || from.bytes() == 0) continue;
    borrow(model, to, from.data, from);
    return true;
  }
  return false;
}

// Whether `pair` can take its output's memory, or finds its result in its own.
bool can_take_result(const Model& model, const StatePair& pair) {
  const TensorState& output = *pair.output;
  if (output.is_input || output.is_early) return false;
  if (output.capacity == 0) return output.data == pair.input->data && output.bytes() <= pair.input->capacity;
  for (const StatePair* other = model.state; other != &pair; other = other->next) {
    if (other->output == &output) return false;
  }
  return true;
}

mote_status after_run(Model& model, mote_error* error) {
  if (model.is_rehearsal) return MOTE_OK;
  for (StatePair* pair = model.state; pair != nullptr; pair = pair->next) {
    if (pair->output == pair->input || (pair->keeps_if_empty && pair->output->count() == 0)) {
      pair->result = nullptr;
    } else if (can_take_result(model, *pair)) {
      pair->result = pair->output;
    } else {
      if (!copy_tensor(model, *pair->output, pair->staged, error)) return MOTE_NEED_MEMORY;
      pair->result = &pair->staged;
    }
  }
  model.state_is_due = true;
  return MOTE_OK;
}

mote_status in_port_order(Model& model, const Tensor* tensor, Tensor& view, mote_error* error) {
  for (const StatePair* pair = model.state; pair != nullptr; pair = pair->next) {
    if (pair->axis == 0 || (pair->output != tensor && pair->input != tensor)) continue;
    return move_axis_into_frame(model, view, 0, pair->axis, error) ? MOTE_OK : MOTE_NEED_MEMORY;
  }
  return MOTE_OK;
}

// The memory stays, for the state to grow into again.
void reset(Model& model) {
  for (StatePair* pair = model.state; pair != nullptr; pair = pair->next) pair->input->is_given = false;
}

void compact(Model& model) {
  for (StatePair* pair = model.state; pair != nullptr; pair = pair->next) {
    empty_tensor(model, pair->saved);
    empty_tensor(model, pair->staged);
    if (!pair->input->is_given) empty_tensor(model, *pair->input);
  }
  // Lowest first, so that each moves once.
  for (uintptr_t done = 0;;) {
    TensorState* lowest = nullptr;
    const auto address = [](const TensorState* tensor) { return reinterpret_cast<uintptr_t>(tensor->data); };
    for (const StatePair* pair = model.state; pair != nullptr; pair = pair->next) {
      if (pair->input->capacity == 0 || address(pair->input) <= done) continue;
      if (lowest == nullptr || address(pair->input) < address(lowest)) lowest = pair->input;
    }
    if (lowest == nullptr) return;
    done = address(lowest);
    lowest->data = model.heap.slide_down(lowest->data, lowest->capacity);
  }
}

constexpr StateKeeper kKeeper = {accepts,   add_pair, before_input,  before_run, extend, pass_on,
                                 after_run, settle,   in_port_order, reset,      compact};

void hand_out_keeper(const Step&, void* model) { static_cast<Model*>(model)->keeper = &kKeeper; }

}  // namespace

Tensor with_axis_moved(const Tensor& tensor, int from, int to) {
  Tensor moved = tensor;
  if (max(from, to) >= tensor.rank) return moved;
  for (int axis = 0, source = 0; axis < tensor.rank; ++axis) {
    if (axis != to && source == from) ++source;
    moved.dims[axis] = tensor.dims[axis == to ? from : source++];
  }
  return moved;
}

MOTE_HELPER(state, 0, nullptr, hand_out_keeper);

}  // namespace mote
