// The names in force while one ONNX graph or function body is lowered.
#pragma once

#include <unordered_map>

#include "converter/graph/graph.h"
#include "converter/import/catalog.h"
#include "converter/import/order.h"

namespace mote::convert {

// What all scopes of one conversion share.
struct Importer {
  explicit Importer(const OnnxModel& model) : catalog(model) {}

  Catalog catalog;
  Orders orders;
  size_t nodes_lowered = 0;
  size_t forks = 0;
};

// An error that already names its node.
struct NodeError : Error {
  using Error::Error;
};

class Scope {
 public:
  Scope(Importer& importer, const Opsets& opsets) : importer_(importer), opsets_(&opsets) {}

  // Binds the graph's inputs that are not initializers to `arguments`, and lowers it in a scope inside this one.
  Items lower_subgraph(const OnnxGraph& graph, const Items& arguments);

 private:
  // The nodes of a graph that are still to be lowered.
  struct Rest {
    const OnnxGraph& graph;
    std::span<const OnnxNode* const> nodes;
  };

  Scope inner();
  const Item& find(const std::string& name) const;
  void bind(const OnnxNode& node, const Items& outputs);
  Items lower_rest(Rest rest);
  // Returns the graph's outputs if it has had to lower the rest of the graph too.
  std::optional<Items> lower_node(const OnnxNode& node, Rest rest);
  std::optional<Items> lower_if(const Context& context, Rest rest);
  // For a Squeeze that leaves it to the run which axes of x go. Those from `axes` on are settled.
  Items fork_on_squeeze(const OnnxNode& node, Item x, int64_t axes, Rest rest);
  bool should_fork_on_squeeze(const Context& context, Rest rest);
  Items call(const OnnxFunction& function, const OnnxNode& node, const Items& arguments);

  Importer& importer_;
  const Opsets* opsets_;
  const Scope* outer_ = nullptr;
  // Inside a function: the attributes of its call.
  const std::vector<OnnxAttribute>* call_attributes_ = nullptr;
  int depth_ = 0;
  std::unordered_map<std::string, Item> names_;
};

}  // namespace mote::convert
