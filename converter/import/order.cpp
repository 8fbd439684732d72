#include "converter/import/order.h"

#include <algorithm>
#include <unordered_map>

#include "converter/graph/graph.h"
#include "converter/import/catalog.h"

namespace mote::convert {
namespace {

constexpr size_t kGiven = SIZE_MAX;

// The node that defines each name, or kGiven for inputs and initializers.
std::unordered_map<std::string_view, size_t> definitions_in(const OnnxGraph& graph) {
  std::unordered_map<std::string_view, size_t> definitions;
  for (const OnnxPort& input : graph.inputs) definitions[input.name] = kGiven;
  for (const auto& [name, array] : graph.initializers) definitions[name] = kGiven;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const OnnxNode& node = graph.nodes[index];
    for (const std::string& name : node.outputs) {
      if (name.empty() || definitions.try_emplace(name, index).second) continue;
      invalid(describe(Origin{label_of(node), node.op}), ": \"", name, "\" is defined twice");
    }
  }
  return definitions;
}

// Depth first and without recursion, from each of `roots` in turn.
std::vector<size_t> sort(const OnnxGraph& graph, const std::vector<std::vector<size_t>>& needs,
                         const std::vector<size_t>& roots) {
  enum class Mark : uint8_t { kNew, kOpen, kDone };
  std::vector<Mark> marks(needs.size(), Mark::kNew);
  std::vector<size_t> sorted;
  std::vector<std::pair<size_t, size_t>> path;
  const auto enter = [&](size_t index) {
    if (marks[index] == Mark::kOpen) {
      invalid("the graph has a cycle through ", describe(Origin{label_of(graph.nodes[index]), graph.nodes[index].op}));
    }
    if (marks[index] == Mark::kDone) return;
    marks[index] = Mark::kOpen;
    path.emplace_back(index, 0);
  };
  for (const size_t root : roots) {
    for (enter(root); !path.empty();) {
      auto& [index, next] = path.back();
      if (next < needs[index].size()) {
        enter(needs[index][next++]);
        continue;
      }
      marks[index] = Mark::kDone;
      sorted.push_back(index);
      path.pop_back();
    }
  }
  return sorted;
}

}  // namespace

const Orders::Order& Orders::of(const OnnxGraph& graph) {
  if (const auto found = orders_.find(&graph); found != orders_.end()) return found->second;
  const auto definitions = definitions_in(graph);
  Order order;
  const auto note = [&](const std::string& name, std::vector<size_t>& needs) {
    const auto found = definitions.find(name);
    if (found == definitions.end()) {
      order.captured.insert(name);
    } else if (found->second != kGiven) {
      needs.push_back(found->second);
    }
  };
  std::vector<std::vector<size_t>> needs(graph.nodes.size());
  for (size_t index = 0; index < needs.size(); ++index) {
    for (const std::string& name : graph.nodes[index].inputs) note(name, needs[index]);
    for (const OnnxAttribute& attribute : graph.nodes[index].attributes) {
      if (!attribute.graph) continue;
      for (const std::string& name : of(*attribute.graph).captured) note(name, needs[index]);
    }
  }
  std::vector<size_t> outputs;
  for (const OnnxPort& output : graph.outputs) note(output.name, outputs);
  std::vector<size_t> needed = sort(graph, needs, outputs);
  std::sort(needed.begin(), needed.end());
  for (const size_t index : sort(graph, needs, needed)) order.nodes.push_back(&graph.nodes[index]);
  return orders_[&graph] = std::move(order);
}

}  // namespace mote::convert
