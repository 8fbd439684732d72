// The inside of a Graph, for the files in this folder.
#pragma once

#include <deque>
#include <unordered_map>

#include "converter/graph/folding_budget.h"
#include "converter/graph/graph.h"
#include "converter/graph/symbols.h"
#include "converter/graph/weights.h"

namespace mote::convert {

struct Graph::Storage {
  Value new_value(const ResultType& type);

  // A live node before the current place that computes the same. If there is none, remembers this one.
  Node* find_equal(Node& node);

  std::deque<ValueData> values;
  std::deque<Node> nodes;
  Symbols symbols;
  FoldingBudget budget;
  WeightPool weights;
  Block* current = nullptr;
  // Where each node was last placed. It is exact during a rewrite.
  std::unordered_map<const Node*, const Block*> block_of;
  // Short constants by content, so that equal nodes have equal inputs.
  std::unordered_map<std::string, Value> short_constants;
  std::unordered_map<std::string, Node*> earlier_nodes;
  // The keys of `earlier_nodes` in order, so that leaving a block can forget those made inside it.
  std::vector<std::string> earlier_keys;
};

}  // namespace mote::convert
