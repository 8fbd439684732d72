#include "converter/graph/folding_budget.h"

#include <algorithm>

namespace mote::convert {
namespace {

// Shapes and small tables always fold, since lowerings need their elements.
constexpr uint64_t kTrivialBytes = 1 << 14;
constexpr uint64_t kTrivialMultiplyAdds = 1 << 16;

constexpr uint64_t kMostMultiplyAdds = uint64_t{1} << 33;
constexpr uint64_t kMostBytes = uint64_t{1} << 30;
// Two-bit weights become floats, and are rearranged several times.
constexpr uint64_t kDeferredPerWeightByte = 128;
constexpr uint64_t kFoldedPerWeightByte = 16;

}  // namespace

bool FoldingBudget::admit(const Node& node, uint64_t result_bytes, uint64_t multiply_adds, bool now) {
  if (multiply_adds > kTrivialMultiplyAdds) {
    if (multiply_adds > kMostMultiplyAdds - multiply_adds_) return false;
    multiply_adds_ += multiply_adds;
  }
  if (!is_importing_) return true;
  if (!now) return deferred_for(node) + result_bytes <= kMostBytes + kDeferredPerWeightByte * weight_bytes_;
  uint64_t touched = result_bytes;
  for (const Value input : node.inputs) {
    // A reduction reads more than it writes, but a slice or a gather does not.
    if (input && node.primitive->takes_epilogue) touched = std::max<uint64_t>(touched, input->bytes->size());
  }
  if (touched <= kTrivialBytes) return true;
  if (bytes_folded_ + touched > kMostBytes + kFoldedPerWeightByte * weight_bytes_) return false;
  bytes_folded_ += touched;
  return true;
}

void FoldingBudget::defer(const Node& node) {
  uint64_t bytes = deferred_for(node);
  for (const Value output : node.outputs) {
    if (all_known(output->dims)) bytes += static_cast<uint64_t>(dim_product(output->dims)) * size_of(output.type());
  }
  deferred_[&node] = bytes;
}

uint64_t FoldingBudget::deferred_for(const Node& node) const {
  uint64_t most = 0;
  for (const Value input : node.inputs) {
    const auto found = input ? deferred_.find(input->producer) : deferred_.end();
    if (found != deferred_.end()) most = std::max(most, found->second);
  }
  return most;
}

}  // namespace mote::convert
