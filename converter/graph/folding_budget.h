// Keeps constant folding to a few seconds, beyond what is proportional to the weights. It counts work and not time, so
// that conversion stays reproducible. A node that it turns down is simply not static, and is left to the run.
#pragma once

#include <unordered_map>

#include "converter/graph/node.h"

namespace mote::convert {

class FoldingBudget {
 public:
  // A constant of the model's own.
  void add_weights(uint64_t bytes) { weight_bytes_ += bytes; }
  // A pass handles each weight a few times at most, and relies on the result.
  void end_import() { is_importing_ = false; }

  // Whether a node of static inputs may be static too. It is computed either now or, at worst, when it is asked for.
  bool admit(const Node& node, uint64_t result_bytes, uint64_t multiply_adds, bool now);
  // Notes a static node that is left unfolded.
  void defer(const Node& node);

 private:
  // What computing the node's inputs would write, along the costliest path.
  uint64_t deferred_for(const Node& node) const;

  uint64_t weight_bytes_ = 0;
  uint64_t bytes_folded_ = 0;
  uint64_t multiply_adds_ = 0;
  bool is_importing_ = true;
  std::unordered_map<const Node*, uint64_t> deferred_;
};

}  // namespace mote::convert
