#include "converter/graph/graph.h"

#include <algorithm>
#include <utility>

#include "converter/graph/storage.h"

namespace mote::convert {
namespace {

thread_local Graph* active_graph = nullptr;

Value resolved(Value value) {
  while (value && value->replacement != nullptr) value = Value(value->replacement);
  return value;
}

bool has_effect(const Node& node) {
  return node.primitive->has_effect || std::any_of(node.blocks.begin(), node.blocks.end(), [](const Block& block) {
           return std::any_of(block.nodes.begin(), block.nodes.end(),
                              [](const Node* inner) { return has_effect(*inner); });
         });
}

bool is_needed(const Node& node) {
  return std::any_of(node.outputs.begin(), node.outputs.end(), [](Value output) { return output->uses != 0; }) ||
         has_effect(node);
}

void count_uses(Values& values) {
  for (Value& value : values) {
    if ((value = resolved(value))) ++value->uses;
  }
}

// Going backwards, a node's readers have all been counted by the time that it is reached.
void drop_unused(Block& block) {
  count_uses(block.results);
  for (size_t index = block.nodes.size(); index-- > 0;) {
    Node& node = *block.nodes[index];
    node.dead = !is_needed(node);
    if (node.dead) continue;
    count_uses(node.inputs);
    for (Block& inner : node.blocks) drop_unused(inner);
  }
  std::erase_if(block.nodes, [](const Node* node) { return node->dead; });
}

void sweep(Graph& graph) {
  for (ValueData& value : graph.storage().values) value.uses = 0;
  drop_unused(graph.main);
  graph.storage().budget.end_import();
  graph.storage().earlier_nodes.clear();
  graph.storage().earlier_keys.clear();
}

// Keeps use counts exact during a rewrite, so that a rule sees the effect of those before it.
void release(Node& first) {
  for (std::vector<Node*> pending = {&first}; !pending.empty();) {
    Node& node = *pending.back();
    pending.pop_back();
    if (node.dead) continue;
    node.dead = true;
    // Fusing a long chain leaves a longer program behind at each step.
    if (node.program.size() > 1) node.program = std::vector<Operation>();
    for (const Value input : node.inputs) {
      const Value value = resolved(input);
      if (value && --value->uses == 0 && value->producer != nullptr && !is_needed(*value->producer)) {
        pending.push_back(value->producer);
      }
    }
  }
}

void replace(Node& node, const Values& replacements) {
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    const Value old = node.outputs[index];
    const Value replacement = replacements.at(index);
    // A new value inherits the rank and the symbols that its readers were inferred with.
    if (replacement->uses == 0 && replacement->producer != nullptr && !replacement->ranked) {
      replacement->ranked = old->ranked;
      replacement->dims = old->dims;
      replacement->alternatives = old->alternatives;
    }
    if (replacement->uses == 0 && replacement->producer != nullptr && old->ranked && replacement->ranked &&
        old.rank() == replacement.rank()) {
      for (size_t axis = 0; axis < old.dims().size(); ++axis) {
        if (!is_known(replacement->dims[axis])) replacement->dims[axis] = old.dims()[axis];
      }
    }
    replacement->uses += old->uses;
    old->uses = 0;
    old->replacement = replacement.operator->();
  }
  release(node);
}

bool rewrite_block(Graph& graph, Block& block, const std::function<Values(Node&)>& rule) {
  bool changed = false;
  const std::vector<Node*> nodes = std::exchange(block.nodes, {});
  graph.build_in(block, [&] {
    for (Node* node : nodes) {
      for (Value& input : node->inputs) input = resolved(input);
      for (Block& inner : node->blocks) changed |= rewrite_block(graph, inner, rule);
      graph.origin = node->origin;
      Values replacements;
      try {
        replacements = rule(*node);
      } catch (const Error& error) {
        if (node->origin == 0) throw;
        throw Error(error.code(), text_of(describe(graph.origins[node->origin]), ": ", error.what()));
      }
      if (replacements.empty()) {
        const Node* equal = graph.storage().find_equal(*node);
        if (equal != nullptr) replacements = equal->outputs;
      }
      if (replacements.empty()) {
        block.nodes.push_back(node);
        graph.storage().block_of[node] = &block;
      } else {
        replace(*node, replacements);
        changed = true;
      }
    }
  });
  return changed;
}

void visit_block(Block& block, const std::function<void(Node&)>& visit) {
  for (Node* node : block.nodes) {
    for (Block& inner : node->blocks) visit_block(inner, visit);
    if (!node->dead) visit(*node);
  }
}

}  // namespace

Graph::Graph(const Options& options)
    : options(options), origins(1), storage_(std::make_unique<Storage>()), enclosing_(active_graph) {
  storage_->current = &main;
  active_graph = this;
}

Graph::~Graph() { active_graph = enclosing_; }

Graph& Graph::active() { return *active_graph; }

Symbols& symbols() { return Graph::active().storage().symbols; }

Value Graph::parameter(const ResultType& type) { return storage_->new_value(type); }

void Graph::add_result(Block& block, Value value) {
  ++value->uses;
  block.results.push_back(value);
}

void Graph::build_in(Block& block, const std::function<void()>& body) {
  struct Restore {
    ~Restore() {
      storage.current = outer;
      for (; storage.earlier_keys.size() > key_count; storage.earlier_keys.pop_back()) {
        storage.earlier_nodes.erase(storage.earlier_keys.back());
      }
    }
    Storage& storage;
    Block* outer;
    size_t key_count;
  } const restore{*storage_, std::exchange(storage_->current, &block), storage_->earlier_keys.size()};
  body();
}

void Graph::append(Block block) {
  storage_->current->nodes.insert(storage_->current->nodes.end(), block.nodes.begin(), block.nodes.end());
}

bool Graph::rewrite(const std::function<Values(Node&)>& rule) {
  sweep(*this);
  const bool changed = rewrite_block(*this, main, rule);
  sweep(*this);
  return changed;
}

void Graph::free_unused_constants() {
  sweep(*this);
  storage_->weights.free_unread({});
}

void Graph::for_each_node(const std::function<void(Node&)>& visit) { visit_block(main, visit); }

std::string describe(const Origin& origin) {
  return origin.name.empty() ? text_of("a ", origin.op, " node")
                             : text_of("node \"", origin.name, "\" (", origin.op, ")");
}

}  // namespace mote::convert
