// Orders a straight list of steps, and places all their tensors and scratch in one arena.
#pragma once

#include <cstdint>
#include <vector>

namespace mote::firmware {

// Tensors are numbered from 0, and those that share their bytes have one number.
struct ArenaProblem {
  struct Step {
    std::vector<size_t> reads;
    std::vector<size_t> writes;
    // The tensors that writes[0] may replace, once nothing else needs them.
    std::vector<size_t> may_overwrite;
    uint64_t scratch_bytes = 0;
  };

  std::vector<uint64_t> tensor_bytes;
  // In an order in which they can run.
  std::vector<Step> steps;
  // These hold their values from the start, and until the end.
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

struct ArenaLayout {
  // Indexes of steps.
  std::vector<size_t> order;
  // For each tensor, and each step; all multiples of 16.
  std::vector<uint64_t> tensor_offsets;
  std::vector<uint64_t> scratch_offsets;
  uint64_t bytes = 0;
  // How much is in use during each step of `order`.
  std::vector<uint64_t> live_bytes;
};

ArenaLayout lay_out_arena(const ArenaProblem& problem);

}  // namespace mote::firmware
