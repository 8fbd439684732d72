// The runtime's planner does the work. What is chosen here is its input: the order of the steps, and which of them work
// in place.
#include "converter/host/fixed_layout.h"

#include <algorithm>
#include <numeric>

#include "runtime/core/model.h"

namespace mote::convert {
namespace {

// Each choice is tried by planning the whole model again.
constexpr size_t kMostChoices = 64;

class Search {
 public:
  explicit Search(const Model& model) : model_(model), flows_(model.step_count) {
    for (const TensorState& tensor : std::span(model.tensors, model.tensor_count)) bytes_.push_back(tensor.bytes());
    for (const fb::Port* port : *model.file->outputs()) {
      outputs_.insert(outputs_.end(), port->tensors()->begin(), port->tensors()->end());
    }
    for (uint32_t at = 0; at < model.step_count; ++at) {
      const StepState& step = model.steps[at];
      if (step.is_early) continue;
      has_bands_ |= step.needs.resizes;
      for (Tensor* input : std::span(step.inputs, step.input_count + step.program_input_count)) {
        if (input != nullptr && !state_of(input).is_early) flows_[at].reads.push_back(number_of(input));
      }
      for (Tensor* output : std::span(step.outputs, step.output_count)) flows_[at].writes.push_back(number_of(output));
    }
  }

  FixedLayout best() const {
    std::vector<uint32_t> given(flows_.size());
    std::iota(given.begin(), given.end(), 0);
    const std::vector<uint32_t> thrifty = has_bands_ ? given : thrifty_order(flows_, bytes_, outputs_);
    const FixedLayout layout = best_for(given);
    return thrifty == given ? layout
                            : std::min(layout, best_for(thrifty), [](auto& a, auto& b) { return a.bytes < b.bytes; });
  }

 private:
  size_t number_of(const Tensor* tensor) const { return static_cast<const TensorState*>(tensor) - model_.tensors; }

  // A result in the place of its input is tied to that place, so working in place is not always for the best.
  FixedLayout best_for(std::vector<uint32_t> order) const {
    std::erase_if(order, [&](uint32_t at) { return model_.steps[at].is_early; });
    std::vector<uint32_t> choices = order;
    std::erase_if(choices,
                  [&](uint32_t at) { return model_.steps[at].needs.in_place == 0 || model_.steps[at].needs.resizes; });
    std::ranges::stable_sort(choices, std::greater(), [&](uint32_t at) { return model_.steps[at].in(0).bytes(); });
    std::vector<bool> in_place(flows_.size(), true);
    FixedLayout best = place(order, in_place);
    for (const uint32_t at :
         std::span(choices).first(std::min(choices.size(), has_bands_ ? kMostChoices / 4 : kMostChoices))) {
      in_place[at] = false;
      FixedLayout other = place(order, in_place);
      in_place[at] = other.bytes >= best.bytes;
      if (!in_place[at]) best = std::move(other);
    }
    return best;
  }

  // Plans a copy of the model in which every variable is in the frame.
  FixedLayout place(const std::vector<uint32_t>& order, const std::vector<bool>& in_place) const {
    const auto end = static_cast<uint32_t>(order.size());
    std::vector<TensorState> tensors(model_.tensors, model_.tensors + model_.tensor_count);
    std::vector<StepState> steps;
    std::vector<std::vector<Tensor*>> operands;
    for (TensorState& tensor : tensors) {
      tensor.last_reader = 0;
      if (!tensor.is_early) tensor.storage = Storage::kFrame;
    }
    for (const uint32_t at : order) {
      for (const size_t tensor : flows_[at].reads) tensors[tensor].last_reader = static_cast<uint32_t>(steps.size());
      StepState& step = steps.emplace_back(model_.steps[at]);
      auto& copies = operands.emplace_back(step.inputs, step.outputs + step.output_count);
      for (Tensor*& operand : copies) operand = operand != nullptr ? &tensors[number_of(operand)] : nullptr;
      step.inputs = copies.data();
      step.outputs = copies.data() + copies.size() - step.output_count;
      if (!in_place[at]) step.needs.in_place = 0;
      step.needs.resizes |= step.kernel->overwrites == Overwrites::kLargerFirst;
    }
    for (const size_t tensor : outputs_) tensors[tensor].last_reader = end;

    std::vector<Buffer> buffers(tensors.size() + steps.size());
    uint32_t count = 0;
    for (TensorState& tensor : tensors) {
      if (tensor.is_input)
        buffers[tensor.buffer = count++] = {round_up(tensor.bytes(), Heap::kAlignment), 0, tensor.last_reader};
    }
    Model copy = model_;
    copy.steps = steps.data();
    count = list_buffers(copy, 0, end, buffers.data(), count);
    std::vector<uint32_t> work(count * kPlannerWordsPerBuffer);
    FixedLayout layout = {.order = order, .bytes = place_buffers(buffers.data(), count, work.data())};

    auto& offsets = layout.tensor_offsets;
    for (const TensorState& tensor : tensors) {
      const bool is_placed = !tensor.is_early && tensor.buffer != kNoBuffer;
      offsets.push_back(is_placed ? std::optional(buffers[tensor.buffer].offset) : std::nullopt);
    }
    layout.scratch_offsets.resize(flows_.size());
    for (uint32_t time = 0; time < end; ++time) {
      const StepState& step = steps[time];
      if (step.scratch_buffer != kNoBuffer) layout.scratch_offsets[order[time]] = buffers[step.scratch_buffer].offset;
    }
    buffers.resize(count);
    layout.buffers = std::move(buffers);
    return layout;
  }

  const Model& model_;
  std::vector<Flow> flows_;
  std::vector<uint64_t> bytes_;
  std::vector<size_t> outputs_;
  // Then the order is deliberate, and the steps are many and alike.
  bool has_bands_ = false;
};

}  // namespace

std::vector<uint32_t> thrifty_order(const std::vector<Flow>& steps, const std::vector<uint64_t>& tensor_bytes,
                                    const std::vector<size_t>& kept) {
  std::vector<uint32_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  if (steps.size() > kMostStepsOrdered) return order;
  std::vector<size_t> readers(tensor_bytes.size());
  std::vector<bool> awaited(tensor_bytes.size());
  for (const Flow& step : steps) {
    for (const size_t tensor : step.reads) ++readers[tensor];
    for (const size_t tensor : step.writes) awaited[tensor] = true;
  }
  for (const size_t tensor : kept) ++readers[tensor];

  const auto growth = [&](uint32_t index) {
    int64_t bytes = 0;
    for (const size_t tensor : steps[index].reads) {
      if (awaited[tensor]) return INT64_MAX;
      if (readers[tensor] == 1) bytes -= static_cast<int64_t>(tensor_bytes[tensor]);
    }
    for (const size_t tensor : steps[index].writes) bytes += static_cast<int64_t>(tensor_bytes[tensor]);
    return bytes;
  };
  for (auto next = order.begin(); next != order.end(); ++next) {
    const auto best = std::ranges::min_element(next, order.end(), {}, growth);
    std::rotate(next, best, best + 1);
    for (const size_t tensor : steps[*next].reads) --readers[tensor];
    for (const size_t tensor : steps[*next].writes) awaited[tensor] = false;
  }
  return order;
}

void give_zeros(Session& session) {
  mote_error error = {};
  for (uint32_t index = 0; index < session.model()->file->inputs()->size(); ++index) {
    const auto& dims = *session.model()->file->inputs()->Get(index)->dims();
    const auto rank = static_cast<int32_t>(dims.size());
    mote_tensor tensor;
    while (session.must_repeat(mote_set_input(session.model(), index, 0, rank, dims.data(), &tensor, &error), error)) {
    }
    std::fill_n(static_cast<uint8_t*>(tensor.data), tensor.bytes, 0);
  }
}

FixedLayout lay_out_fixed(const Model& model) {
  FixedLayout layout = Search(model).best();
  std::ranges::sort(layout.buffers, {}, &Buffer::offset);
  return layout;
}

uint64_t FixedLayout::bytes_in_use(uint32_t time) const {
  uint64_t total = 0;
  uint64_t end = 0;
  for (const Buffer& buffer : buffers) {
    if (buffer.first > time || buffer.last < time || buffer.offset + buffer.bytes <= end) continue;
    total += buffer.offset + buffer.bytes - std::max(end, buffer.offset);
    end = buffer.offset + buffer.bytes;
  }
  return total;
}

}  // namespace mote::convert
