// Lays out a model whose shapes never change, with its inputs and outputs in the same arena as the rest.
#pragma once

#include <optional>

#include "converter/host/session.h"
#include "runtime/core/planner.h"

namespace mote::convert {

// What a step reads and writes, as indexes of tensors.
struct Flow {
  std::vector<size_t> reads;
  std::vector<size_t> writes;
};

// An order of steps that always takes, of those that are ready, the one that adds least to the memory in use. `steps`
// can run as given, and `kept` must last to the end. Longer lists than this keep their order, as it takes square time.
inline constexpr size_t kMostStepsOrdered = 1000;
std::vector<uint32_t> thrifty_order(const std::vector<Flow>& steps, const std::vector<uint64_t>& tensor_bytes,
                                    const std::vector<size_t>& kept);

// So that every index fits the 16 bits of a fixed plan, even with eight dimensions a tensor.
inline constexpr uint32_t kMostFixedTensors = 0xffff / 8;

struct FixedLayout {
  // The steps that are not early.
  std::vector<uint32_t> order;
  // For each tensor that is in the arena, and for each step's scratch.
  std::vector<std::optional<uint64_t>> tensor_offsets;
  std::vector<uint64_t> scratch_offsets;
  uint64_t bytes = 0;
  // In order of their offsets.
  std::vector<Buffer> buffers;

  // During the step at this place in `order`.
  uint64_t bytes_in_use(uint32_t time) const;
};

// Gives every input zeros, in the fixed shape that its port must have.
void give_zeros(Session& session);

// The model is one block, and has been planned.
FixedLayout lay_out_fixed(const mote_model& model);

}  // namespace mote::convert
