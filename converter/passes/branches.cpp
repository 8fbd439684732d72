// A run does only the work of the arm that it takes, and of that only what is read.
#include <algorithm>
#include <map>
#include <utility>

#include "converter/builders/control.h"
#include "converter/convert.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

bool drop_unread_results(Node& branch) {
  bool dropped = false;
  for (size_t index = 0; index < branch.outputs.size(); ++index) {
    for (Block& arm : branch.blocks) {
      Value& result = arm.results[index];
      if (branch.outputs[index]->uses != 0 || result->producer == nullptr) continue;
      // The writer moves only the results that are read.
      result = constant(Array::of_bytes(result.type(), {0}, {}));
      dropped = true;
    }
  }
  return dropped;
}

// Moves a node whose results only one arm reads into that arm, if its operands are at hand anyway: the model's inputs,
// or constants. Any other would need memory until the branch.
class Sinker {
 public:
  void sink(Block& block) {
    std::map<Block*, std::vector<Node*>> moved;
    std::vector<Node*> staying;
    for (auto at = block.nodes.rbegin(); at != block.nodes.rend(); ++at) {
      Node& node = **at;
      Block* arm = only_reader(node);
      (arm != nullptr ? moved[arm] : staying).push_back(&node);
      if (!node.is(kBranch)) continue;
      for (Block& own : node.blocks) count_within(own, own);
    }
    block.nodes.assign(staying.rbegin(), staying.rend());
    for (const auto& [arm, nodes] : moved) arm->nodes.insert(arm->nodes.begin(), nodes.rbegin(), nodes.rend());
    for (Node* node : block.nodes) {
      for (Block& inner : node->blocks) Sinker().sink(inner);
    }
  }

 private:
  // What depends on constants alone is computed once, at load, wherever it stands.
  Block* only_reader(const Node& node) {
    if (!node.blocks.empty() || node.primitive->has_effect || node.primitive->is_random) return nullptr;
    if (std::ranges::any_of(node.inputs, [](Value input) { return input && input->producer != nullptr; }))
      return nullptr;
    Block* only = nullptr;
    for (const Value output : node.outputs) {
      if (output->uses == 0) continue;
      const auto [arm, reads] = reads_[output.operator->()];
      if (output.is_static() || reads != output->uses || (only != nullptr && only != arm)) return nullptr;
      only = arm;
    }
    return only;
  }

  void count(const Values& values, Block& arm) {
    for (const Value value : values) {
      if (!value) continue;
      auto& [first, reads] = reads_.try_emplace(value.operator->(), &arm, 0).first->second;
      reads += first == &arm ? 1 : 0;
    }
  }

  void count_within(const Block& block, Block& arm) {
    count(block.results, arm);
    for (const Node* node : block.nodes) {
      count(node->inputs, arm);
      for (const Block& inner : node->blocks) count_within(inner, arm);
    }
  }

  // The first arm found to read each value, and how often that arm does.
  std::map<const ValueData*, std::pair<Block*, uint32_t>> reads_;
};

}  // namespace

void trim_branches(Graph& graph) {
  for (bool dropped = true; std::exchange(dropped, false);) {
    graph.rewrite([&](Node& node) {
      dropped |= node.is(kBranch) && drop_unread_results(node);
      return Values{};
    });
  }
  // Calibration leaves what is in an arm in float.
  if (!graph.options.calibration) Sinker().sink(graph.main);
}

}  // namespace mote::convert
