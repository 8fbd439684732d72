#include "runtime/core/planner.h"
#include "runtime/core/state.h"
#include "runtime/simd/vector.h"

namespace mote {
namespace {

int all_inputs(const Step& step) { return step.input_count + step.program_input_count; }

bool is_stale(const StepState& step) {
  if (step.prepared_at == 0 || step.reads_data) return true;
  // Outputs follow the inputs in one array.
  for (int index = 0; index < all_inputs(step) + step.output_count; ++index) {
    if (step.inputs[index] != nullptr && state_of(step.inputs[index]).changed_at > step.prepared_at) return true;
  }
  return false;
}

uint64_t scratch_for(const Model& model, const Step& step) {
  return uint64_t{step.needs.scratch_bytes} * (step.needs.tiles > 1 ? model.settings.threads : 1);
}

mote_status run_early(Model& model, StepState& step, mote_error* error) {
  const uint64_t scratch_bytes = scratch_for(model, step);
  if (scratch_bytes != 0 && (step.scratch = take_memory(model, scratch_bytes, error)) == nullptr)
    return MOTE_NEED_MEMORY;
  const bool succeeded = step.action == StepState::Action::kSkip || run_kernel(model, step);
  model.heap.give_back(step.scratch, static_cast<size_t>(scratch_bytes));
  step.action = StepState::Action::kSkip;
  for (int index = 0; index < step.output_count; ++index) state_of(step.outputs[index]).changed_at = ++model.clock;
  return succeeded ? MOTE_OK : blame(model, step.source->origin(), error, MOTE_RUN_FAILED);
}

mote_status prepare(Model& model, StepState& step, mote_error* error) {
  uint32_t early_inputs = 0;
  step.readable_inputs = 0;
  for (int index = 0; index < step.input_count; ++index) {
    if (step.inputs[index] == nullptr) continue;
    const TensorState& input = state_of(step.inputs[index]);
    if (input.is_early) early_inputs |= 1U << index;
    if (input.is_early || input.producer == kNoStep || input.producer < step.block) step.readable_inputs |= 1U << index;
  }

  // The kernel writes its shapes to copies, so that a failure leaves every tensor suited to its memory.
  Tensor shapes[kMaxOutputs];
  Tensor* shape_list[kMaxOutputs];
  Tensor* const* outputs = step.outputs;
  for (int index = 0; index < step.output_count; ++index) {
    shapes[index].type = outputs[index]->type;
    shape_list[index] = &shapes[index];
  }
  step.prepared_at = 0;
  step.error = error;
  step.outputs = shape_list;
  const bool prepared = prepare_step(*step.kernel, step);
  step.outputs = outputs;
  if (!prepared) return blame(model, step.source->origin(), error, MOTE_RUN_FAILED);
  step.reads_data = (step.read_inputs & ~early_inputs) != 0;

  step.action = StepState::Action::kSkip;
  for (int index = 0; index < step.output_count; ++index) {
    const bool has_memory = index == 0 && step.needs.extends && model.keeper != nullptr
                                ? model.keeper->extend(model, step, shapes[0], error)
                                : reshape_tensor(model, state_of(outputs[index]), shapes[index], false, error);
    if (!has_memory) return MOTE_NEED_MEMORY;
    if (shapes[index].count() != 0) step.action = StepState::Action::kRun;
  }
  if (step.needs.is_view && state_of(outputs[0]).storage == Storage::kFrame) step.action = StepState::Action::kAlias;
  const mote_status status = step.is_early ? run_early(model, step, error) : MOTE_OK;
  if (status == MOTE_OK) step.prepared_at = model.clock;
  return status;
}

uint32_t buffer_of(Tensor* tensor) {
  return tensor != nullptr && state_of(tensor).storage == Storage::kFrame ? state_of(tensor).buffer : kNoBuffer;
}

// The buffer of an input that output 0 may overwrite.
uint32_t reusable_buffer(const Step& step, uint32_t step_index, const Buffer* buffers) {
  for (int candidate = 0; candidate < all_inputs(step); ++candidate) {
    const uint32_t buffer = buffer_of(step.inputs[candidate]);
    bool usable = buffer != kNoBuffer && buffers[buffer].last == step_index && !buffers[buffer].is_divided &&
                  (step.needs.resizes || step.inputs[candidate]->bytes() == step.out().bytes());
    // The kernel must allow it for every operand that shares the buffer.
    for (int index = 0; usable && index < all_inputs(step); ++index) {
      usable = buffer_of(step.inputs[index]) != buffer || (step.needs.in_place >> index & 1) != 0;
    }
    if (usable) return buffer;
  }
  return kNoBuffer;
}

constexpr uint64_t kLargeFrame = 65536;
constexpr uintptr_t kLineSlack = 64 - Heap::kAlignment;

bool place_block(Model& model, uint32_t begin, uint32_t end, mote_error* error) {
  uint64_t most = 0;
  for (uint32_t at = begin; at < end; ++at) most += model.steps[at].is_early ? 0 : model.steps[at].output_count + 1;
  const uint64_t work_bytes =
      round_up<uint64_t>(most * (sizeof(Buffer) + kPlannerWordsPerBuffer * sizeof(uint32_t)), Heap::kAlignment);
  // The frame holds nothing between blocks, so the planner works in it.
  for (uint64_t needed = max<uint64_t>(work_bytes, Heap::kAlignment);;) {
    if (!reserve_frame(model, needed, error)) return false;
    auto* buffers = reinterpret_cast<Buffer*>(model.frame);
    const uint32_t count = list_buffers(model, begin, end, buffers, 0);
    needed = place_buffers(buffers, count, reinterpret_cast<uint32_t*>(buffers + most));
    // A large frame starts on a cache line, and then so do most of its tensors. Wide vectors need that to be quick.
    const uintptr_t slack = kHasVectorUnit && !model.settings.frugal && needed >= kLargeFrame ? kLineSlack : 0;
    needed += slack;
    if (needed > model.frame_bytes) continue;

    uint8_t* start = model.frame + (-reinterpret_cast<uintptr_t>(model.frame) & slack);
    for (uint32_t at = begin; at < end; ++at) {
      StepState& step = model.steps[at];
      if (step.is_early) continue;
      if (step.scratch_buffer != kNoBuffer) step.scratch = start + buffers[step.scratch_buffer].offset;
      for (int index = 0; index < step.output_count; ++index) {
        const uint32_t buffer = buffer_of(step.outputs[index]);
        if (buffer != kNoBuffer) step.outputs[index]->data = start + buffers[buffer].offset;
      }
    }
    return true;
  }
}

}  // namespace

uint32_t list_buffers(const Model& model, uint32_t begin, uint32_t end, Buffer* buffers, uint32_t count) {
  for (uint32_t at = begin; at < end; ++at) {
    StepState& step = model.steps[at];
    if (step.is_early) continue;
    for (int index = 0; index < step.output_count; ++index) {
      TensorState& output = state_of(step.outputs[index]);
      if (output.storage != Storage::kFrame) continue;
      const bool is_view = index == 0 && step.needs.is_view;
      const uint32_t host = is_view                              ? buffer_of(step.inputs[0])
                            : index == 0 && model.allow_in_place ? reusable_buffer(step, at, buffers)
                                                                 : kNoBuffer;
      output.buffer = host;
      if (host == kNoBuffer ? !is_view : (is_view || step.needs.resizes) && output.bytes() != step.in(0).bytes()) {
        Buffer& own = buffers[output.buffer = count++] = {round_up(output.bytes(), Heap::kAlignment), at, at};
        if (host != kNoBuffer) {
          Buffer& other = buffers[host];
          own.to_next = static_cast<int32_t>(host - output.buffer) + other.to_next;
          other.to_next = static_cast<int32_t>(output.buffer - host);
          own.shift = other.shift + step.needs.view_offset;
          if (is_view) own.bytes = output.bytes();
          own.is_divided = other.is_divided = is_view;
        }
      }
      if (output.buffer != kNoBuffer)
        buffers[output.buffer].last = max(buffers[output.buffer].last, output.last_reader);
    }
    step.scratch_buffer = step.needs.scratch_bytes != 0 ? count++ : kNoBuffer;
    if (step.scratch_buffer != kNoBuffer) buffers[step.scratch_buffer] = {scratch_for(model, step), at, at};
  }
  return count;
}

mote_status plan_block(Model& model, uint32_t begin, mote_error* error) {
  StepState& block = model.steps[begin];
  if (block.checked_at != model.clock || block.block_reads_data) {
    block.checked_at = 0;
    block.block_reads_data = false;
    for (uint32_t at = begin; at < block.block_end; ++at) {
      StepState& step = model.steps[at];
      if (is_stale(step)) {
        const uint64_t clock = model.clock;
        const Needs before = step.needs;
        const mote_status status = prepare(model, step, error);
        // Data often changes without changing any size, and then the places still hold.
        const bool same_needs = before.scratch_bytes == step.needs.scratch_bytes && before.tiles == step.needs.tiles &&
                                before.in_place == step.needs.in_place && before.is_view == step.needs.is_view &&
                                before.view_offset == step.needs.view_offset;
        if (status != MOTE_OK || !same_needs || clock != model.clock) block.placed_in = 0;
        if (status != MOTE_OK) return status;
      }
      block.block_reads_data |= step.reads_data;
    }
    block.checked_at = model.clock;
  }
  if (block.placed_in != model.frame_number) {
    if (!place_block(model, begin, block.block_end, error)) return MOTE_NEED_MEMORY;
    block.placed_in = model.frame_number;
  }
  return MOTE_OK;
}

}  // namespace mote
