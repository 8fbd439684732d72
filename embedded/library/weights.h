// A blob of weights, which a library can run in place of its own. It holds every table of a plan that training can
// change, and no address, so it may lie anywhere in memory.
#pragma once

#include "embedded/plan/plan.h"

namespace mote::plan {

// "motw"
inline constexpr uint32_t kWeightsMagic = 0x77746f6d;
inline constexpr size_t kWeightsAlignment = 16;

// A blob starts with this.
struct Weights {
  uint32_t magic;
  // Of all that follows it.
  uint32_t checksum;
  uint64_t bytes;
  uint64_t graph;
  // From the start of the blob.
  uint32_t encodings_at;
  uint32_t dims_at;
  uint32_t tensors_at;
  uint32_t operands_at;
  uint32_t steps_at;
  uint32_t data_at;
};

// One for each input, and then for each output.
struct Encoding {
  float scale;
  int32_t zero_point;
};

// A library's header names these numbers.
enum class Verdict : uint8_t { kUsable, kDamaged, kOfAnotherGraph, kMisaligned };

// CRC-32 as in zlib. It runs once, so it does without a table.
inline uint32_t checksum_of_weights(const void* blob, size_t bytes) {
  uint32_t sum = ~uint32_t{0};
  for (size_t at = offsetof(Weights, bytes); at < bytes; ++at) {
    sum ^= static_cast<const uint8_t*>(blob)[at];
    for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ (0xedb88320 & (0 - (sum & 1)));
  }
  return ~sum;
}

// `available` may be more than the blob's own size, as that of a partition is.
inline Verdict check_weights(const void* blob, size_t available, uint64_t graph) {
  if (reinterpret_cast<uintptr_t>(blob) % kWeightsAlignment != 0) return Verdict::kMisaligned;
  if (blob == nullptr || available < sizeof(Weights)) return Verdict::kDamaged;
  const auto& weights = *static_cast<const Weights*>(blob);
  if (weights.magic != kWeightsMagic || weights.bytes < sizeof(Weights) || weights.bytes > available ||
      weights.checksum != checksum_of_weights(blob, static_cast<size_t>(weights.bytes))) {
    return Verdict::kDamaged;
  }
  return weights.graph == graph ? Verdict::kUsable : Verdict::kOfAnotherGraph;
}

template <class Entry>
const Entry* table_in(const void* blob, uint32_t Weights::* at) {
  return reinterpret_cast<const Entry*>(static_cast<const uint8_t*>(blob) + static_cast<const Weights*>(blob)->*at);
}

// These two take a blob that has been checked.
inline void use_weights(const void* blob, Plan& plan) {
  plan.data = table_in<uint8_t>(blob, &Weights::data_at);
  plan.dims = table_in<int32_t>(blob, &Weights::dims_at);
  plan.tensors = table_in<TensorEntry>(blob, &Weights::tensors_at);
  plan.operands = table_in<uint16_t>(blob, &Weights::operands_at);
  plan.steps = table_in<StepEntry>(blob, &Weights::steps_at);
}

inline Encoding encoding_of(const void* blob, uint32_t port) {
  return table_in<Encoding>(blob, &Weights::encodings_at)[port];
}

}  // namespace mote::plan
