#pragma once

#include <map>
#include <set>

#include "converter/onnx/model.h"

namespace mote::convert {

// Puts each graph's nodes in an order in which they can run, once however often the graph is lowered.
class Orders {
 public:
  struct Order {
    // Only those that the outputs depend on, in file order as far as that can run.
    std::vector<const OnnxNode*> nodes;
    // The names that the graph reads from the graphs around it.
    std::set<std::string> captured;
  };

  // Throws for a cycle, and for a name that is defined twice.
  const Order& of(const OnnxGraph& graph);

 private:
  std::map<const OnnxGraph*, Order> orders_;
};

}  // namespace mote::convert
