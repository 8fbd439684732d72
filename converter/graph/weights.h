// Keeps the memory of a conversion near that of its weights.
#pragma once

#include <unordered_map>

#include "converter/graph/node.h"

namespace mote::convert {

// The large constants of a graph.
class WeightPool {
 public:
  // Gives a new constant the memory of an equal one, such as the same weights as packed for another branch.
  void add(Value constant);
  bool has_grown() const;
  // Frees those that no node reads, other than `kept`.
  void free_unread(const Values& kept);

  // The result of an earlier fold with this key, as long as it and the inputs that the key names are still in memory.
  std::shared_ptr<const Bytes> recall(const std::string& key) const;
  void remember(const std::string& key, const Values& inputs, Value result);

 private:
  Values constants_;
  std::unordered_map<size_t, std::weak_ptr<const Bytes>> by_sample_;
  // The inputs, and then the result.
  std::unordered_map<std::string, std::vector<std::weak_ptr<const Bytes>>> folds_;
  uint64_t added_bytes_ = 0;
};

// Now and then, frees the active graph's large constants that no node reads. Handles on them become useless, so this is
// for the start of a rule that keeps no values from one node to the next.
void free_replaced_weights();

}  // namespace mote::convert
