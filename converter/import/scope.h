// The names in force while one ONNX graph or function body is lowered.
#pragma once

#include <unordered_map>

#include "converter/builders/choice.h"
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
  // How many times over the choices around it have the current node lowered.
  size_t copies = 1;
};

// An error that already names its node.
struct NodeError : Error {
  using Error::Error;
};

class Scope {
 public:
  Scope(Importer& importer, const Opsets& opsets) : importer_(importer), opsets_(&opsets) {}

  void define(const std::string& name, Item item) { names_[name] = std::move(item); }
  void define_constant(const std::string& name, const Array& array);
  // Lowers the model's own graph, whose inputs and initializers are defined, and frees weights that it is done with.
  Items lower_main(const OnnxGraph& graph);
  // Binds the graph's inputs that are not initializers to `arguments`, and lowers it in a scope inside this one.
  Items lower_subgraph(const OnnxGraph& graph, const Items& arguments);

 private:
  using Outputs = std::vector<Varied>;

  Scope inner();
  const Item& find(const std::string& name) const;
  // Calls `after` with the number of nodes that are done.
  Items lower_nodes(const OnnxGraph& graph, const std::function<void(size_t done)>& after = nullptr);
  // Its inputs, and what its subgraphs read from here.
  std::vector<std::string> names_read_by(const OnnxNode& node);
  Items inputs_of(const OnnxNode& node) const;
  // Lowers a node on just these inputs.
  Outputs lower_once(const OnnxNode& node, const Items& inputs);
  Outputs lower_if(const Context& context);
  Items call(const OnnxFunction& function, const OnnxNode& node, const Items& arguments);

  // In choices.cpp: what is done about values that depend on a choice, or whose rank is not known.
  void lower_node(const OnnxNode& node);
  void bind(const std::string& name, Varied item);
  // Makes `find` work for a name, outside any arm.
  void join(const std::string& name);
  // The choice in whose arms the node is best lowered, if any, and those of its operands that depend on it.
  std::pair<std::shared_ptr<Choice>, std::set<std::string>> choice_for(const OnnxNode& node);
  // `attempts` counts the calls for one node. With `outermost`, later nodes share a choice that is made for it.
  Outputs lower_for_any_rank(const OnnxNode& node, const Items& inputs, size_t& attempts, bool outermost);
  Outputs build_arms(Choice& choice, const std::function<Items(size_t arm)>& body);

  Importer& importer_;
  const Opsets* opsets_;
  const Scope* outer_ = nullptr;
  // Inside a function: the attributes of its call.
  const std::vector<OnnxAttribute>* call_attributes_ = nullptr;
  int depth_ = 0;
  std::unordered_map<std::string, Item> names_;
  // Names that depend on a choice. They enter `names_` only for the node that reads them.
  std::unordered_map<std::string, Varied> varied_;
  std::vector<std::shared_ptr<Choice>> choices_;
};

}  // namespace mote::convert
