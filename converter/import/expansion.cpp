#include "converter/import/expansion.h"

namespace mote::convert {
namespace {

// Anything nested deeper, such as a function that calls itself, is left for the limit on nesting.
constexpr int kDeepestCounted = 128;

class NodeCounter {
 public:
  NodeCounter(const Catalog& catalog, Orders& orders) : catalog_(catalog), orders_(orders) {}

  size_t count(const OnnxGraph& graph, const Opsets& opsets, int depth) {
    const auto [entry, is_new] = counts_.try_emplace(&graph, 0);
    if (!is_new || depth > kDeepestCounted) return entry->second;
    size_t total = 0;
    for (const OnnxNode* node : orders_.of(graph).nodes) {
      ++total;
      const OnnxFunction* function = catalog_.find_function(*node);
      if (function != nullptr && catalog_.find_operator(*node, opsets) == nullptr)
        total += count(function->body, function->opsets, depth + 1);
      for (const OnnxAttribute& attribute : node->attributes) {
        if (attribute.graph) total += count(*attribute.graph, opsets, depth + 1);
        if (total > kMostNodesInlined) refuse_expansion();
      }
      if (total > kMostNodesInlined) refuse_expansion();
    }
    return entry->second = total;
  }

 private:
  const Catalog& catalog_;
  Orders& orders_;
  std::map<const OnnxGraph*, size_t> counts_;
};

}  // namespace

void refuse_expansion() {
  throw Error(ErrorCode::kLimitExceeded,
              text_of("the model expands beyond the limit of ", kMostNodesInlined, " nodes"));
}

void check_expansion(const OnnxModel& model, const Catalog& catalog, Orders& orders) {
  if (!model.functions.empty()) NodeCounter(catalog, orders).count(model.graph, model.opsets, 0);
}

}  // namespace mote::convert
