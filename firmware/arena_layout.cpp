// The runtime's planner does the placing. What is chosen here is its input: the order of the steps, and which of them
// work in place.
#include "firmware/arena_layout.h"

#include <algorithm>
#include <numeric>

#include "runtime/core/planner.h"
#include "runtime/core/tensor.h"

namespace mote::firmware {
namespace {

constexpr uint64_t kAlignment = 16;
// The searches take quadratic time, and no microcontroller runs a model with more steps.
constexpr size_t kMostStepsSearched = 1000;

// Of the steps that are ready, always takes the one that adds least to the memory in use.
std::vector<size_t> thrifty_order(const ArenaProblem& problem) {
  std::vector<size_t> readers(problem.tensor_bytes.size());
  std::vector<bool> ready(readers.size());
  for (const auto& step : problem.steps) {
    for (const size_t tensor : step.reads) ++readers[tensor];
  }
  for (const size_t tensor : problem.outputs) ++readers[tensor];
  for (const size_t tensor : problem.inputs) ready[tensor] = true;

  const auto growth = [&](size_t index) {
    const auto& step = problem.steps[index];
    int64_t bytes = 0;
    for (const size_t tensor : step.writes) bytes += static_cast<int64_t>(problem.tensor_bytes[tensor]);
    for (const size_t tensor : step.reads) {
      if (!ready[tensor]) return INT64_MAX;
      if (readers[tensor] == 1) bytes -= static_cast<int64_t>(problem.tensor_bytes[tensor]);
    }
    return bytes;
  };
  std::vector<size_t> order(problem.steps.size());
  std::iota(order.begin(), order.end(), 0);
  for (auto next = order.begin(); next != order.end(); ++next) {
    const auto best = std::min_element(next, order.end(), [&](size_t a, size_t b) { return growth(a) < growth(b); });
    std::rotate(next, best, best + 1);
    for (const size_t tensor : problem.steps[*next].reads) --readers[tensor];
    for (const size_t tensor : problem.steps[*next].writes) ready[tensor] = true;
  }
  return order;
}

ArenaLayout place(const ArenaProblem& problem, const std::vector<size_t>& order, const std::vector<bool>& in_place) {
  const auto end = static_cast<uint32_t>(order.size());
  std::vector<uint32_t> last_use(problem.tensor_bytes.size());
  for (uint32_t time = 0; time < end; ++time) {
    for (const size_t tensor : problem.steps[order[time]].reads) last_use[tensor] = time;
  }
  for (const size_t tensor : problem.outputs) last_use[tensor] = end;

  std::vector<Buffer> buffers;
  const auto add_buffer = [&](uint64_t bytes, uint32_t first, uint32_t last) {
    buffers.push_back({round_up(bytes, kAlignment), first, std::max(first, last)});
    return buffers.size() - 1;
  };
  std::vector<size_t> tensor_buffers(last_use.size());
  std::vector<size_t> scratch_buffers(order.size());
  for (const size_t tensor : problem.inputs) {
    tensor_buffers[tensor] = add_buffer(problem.tensor_bytes[tensor], 0, last_use[tensor]);
  }
  for (uint32_t time = 0; time < end; ++time) {
    const auto& step = problem.steps[order[time]];
    const auto spent = std::find_if(step.may_overwrite.begin(), step.may_overwrite.end(),
                                    [&](size_t tensor) { return last_use[tensor] == time; });
    for (const size_t tensor : step.writes) {
      if (tensor == step.writes[0] && in_place[order[time]] && spent != step.may_overwrite.end()) {
        tensor_buffers[tensor] = tensor_buffers[*spent];
        buffers[tensor_buffers[tensor]].last = std::max(time, last_use[tensor]);
      } else {
        tensor_buffers[tensor] = add_buffer(problem.tensor_bytes[tensor], time, last_use[tensor]);
      }
    }
    scratch_buffers[order[time]] = add_buffer(step.scratch_bytes, time, time);
  }

  std::vector<uint32_t> work(buffers.size() * kPlannerWordsPerBuffer);
  ArenaLayout layout = {.order = order};
  layout.bytes = place_buffers(buffers.data(), static_cast<uint32_t>(buffers.size()), work.data());
  for (const size_t buffer : tensor_buffers) layout.tensor_offsets.push_back(buffers[buffer].offset);
  for (const size_t buffer : scratch_buffers) layout.scratch_offsets.push_back(buffers[buffer].offset);
  // First as changes from the step before.
  layout.live_bytes.resize(end + 2);
  for (const Buffer& buffer : buffers) {
    layout.live_bytes[buffer.first] += buffer.bytes;
    layout.live_bytes[buffer.last + 1] -= buffer.bytes;
  }
  layout.live_bytes.resize(end);
  std::partial_sum(layout.live_bytes.begin(), layout.live_bytes.end(), layout.live_bytes.begin());
  return layout;
}

// A result in the place of a larger input keeps all of that memory, so working in place is not always for the best.
ArenaLayout best_for_order(const ArenaProblem& problem, const std::vector<size_t>& order) {
  std::vector<bool> in_place(order.size(), true);
  ArenaLayout best = place(problem, order, in_place);
  for (size_t step = 0; step < order.size() && order.size() <= kMostStepsSearched; ++step) {
    if (problem.steps[step].may_overwrite.empty()) continue;
    in_place[step] = false;
    ArenaLayout other = place(problem, order, in_place);
    in_place[step] = other.bytes >= best.bytes;
    if (!in_place[step]) best = std::move(other);
  }
  return best;
}

}  // namespace

ArenaLayout lay_out_arena(const ArenaProblem& problem) {
  std::vector<size_t> given(problem.steps.size());
  std::iota(given.begin(), given.end(), 0);
  ArenaLayout layout = best_for_order(problem, given);
  if (given.size() > kMostStepsSearched) return layout;
  ArenaLayout reordered = best_for_order(problem, thrifty_order(problem));
  return reordered.bytes < layout.bytes ? reordered : layout;
}

}  // namespace mote::firmware
