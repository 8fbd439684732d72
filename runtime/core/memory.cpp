// Memory for tensors that outlive a block.
#include "runtime/core/state.h"

namespace mote {
namespace {

void release_frame(Model& model) {
  model.heap.give_back(model.frame, model.frame_bytes);
  model.frame_bytes = 0;
  ++model.frame_number;
}

}  // namespace

uint8_t* take_memory(Model& model, uint64_t bytes, mote_error* error) {
  const size_t needed = static_cast<size_t>(min<uint64_t>(bytes, SIZE_MAX - 2 * Heap::kAlignment + 1));
  uint8_t* memory = needed == bytes ? model.heap.take(needed) : nullptr;
  if (memory == nullptr && error != nullptr) {
    // Enough even if the next region is unaligned.
    error->needed_bytes = needed + Heap::kAlignment;
    error->message[0] = '\0';
    say(error, "the arena is too small: the model needs % more bytes", error->needed_bytes);
  }
  return memory;
}

bool reserve_frame(Model& model, uint64_t bytes, mote_error* error) {
  if (bytes <= model.frame_bytes) return true;
  release_frame(model);
  if ((model.frame = take_memory(model, bytes, error)) == nullptr) return false;
  model.frame_bytes = static_cast<size_t>(bytes);
  return true;
}

void set_shape(Model& model, TensorState& tensor, const Tensor& shape) {
  if (tensor.changed_at != 0 && tensor.same_shape(shape)) return;
  tensor.rank = shape.rank;
  __builtin_memcpy(tensor.dims, shape.dims, sizeof tensor.dims);
  tensor.changed_at = ++model.clock;
}

void empty_tensor(Model& model, TensorState& tensor) {
  model.heap.give_back(tensor.data, tensor.capacity);
  tensor.data = &model;
  tensor.capacity = 0;
  tensor.rank = 1;
  tensor.dims[0] = 0;
  tensor.is_given = false;
  tensor.changed_at = ++model.clock;
}

bool reshape_tensor(Model& model, TensorState& tensor, const Tensor& shape, bool keep, mote_error* error) {
  const size_t bytes = shape.bytes();
  if (tensor.storage == Storage::kHeap && bytes > tensor.capacity) {
    // A tensor that grows tends to go on growing. Appending doubles, which keeps a loop's cost linear.
    const size_t roomy =
        keep ? 2 * tensor.capacity : tensor.capacity + (model.settings.frugal ? 0 : tensor.capacity / 4);
    const size_t capacity = round_up(max(bytes, min(roomy, kMaxTensorBytes)), Heap::kAlignment);
    // Giving the old memory back first lets it merge with its neighbours.
    if (!keep) empty_tensor(model, tensor);
    uint8_t* memory = take_memory(model, capacity, error);
    if (memory == nullptr) return false;
    __builtin_memcpy(memory, tensor.data, tensor.bytes());
    model.heap.give_back(tensor.data, tensor.capacity);
    tensor.data = memory;
    tensor.capacity = capacity;
  }
  set_shape(model, tensor, shape);
  return true;
}

bool copy_tensor(Model& model, const Tensor& from, TensorState& to, mote_error* error) {
  if (!reshape_tensor(model, to, from, false, error)) return false;
  __builtin_memcpy(to.data, from.data, from.bytes());
  return true;
}

}  // namespace mote

void mote_add_memory(mote_model* model, void* memory, size_t bytes) { model->heap.add(memory, bytes); }

void mote_release_memory(mote_model* model) {
  mote_cancel(model);
  mote::release_frame(*model);
  for (uint32_t index = 0; index < model->tensor_count; ++index) {
    mote::TensorState& tensor = model->tensors[index];
    if (tensor.storage == mote::Storage::kHeap && !tensor.is_state) mote::empty_tensor(*model, tensor);
  }
  if (model->keeper != nullptr) model->keeper->compact(*model);
}

size_t mote_memory_used(const mote_model* model) { return model->fixed_bytes + model->heap.peak(); }
