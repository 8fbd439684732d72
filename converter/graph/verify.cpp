#include <algorithm>
#include <unordered_map>

#include "converter/graph/evaluate.h"
#include "converter/graph/inspect.h"

namespace mote::convert {
namespace {

struct Verifier {
  void expect(bool holds, const char* fault) const {
    if (!holds) throw std::logic_error(text_of("after the pass \"", pass, "\", ", place, " ", fault));
  }

  void read(Value value) {
    if (!value || value.is_constant()) return;
    const auto found = unread.find(value.operator->());
    expect(found != unread.end(), "reads a value that is not computed before it");
    --found->second;
  }

  void check(const Node& node) {
    for (const Value input : node.inputs) read(input);
    for (int registers = node.program_inputs + 1; const Operation& operation : node.program) {
      for (const int operand : operation.operands) expect(operand < registers, "reads a register that is not set");
      ++registers;
    }
    for (const Value output : node.outputs) expect(output->producer == &node, "has another node's result");
    if (node.kernel == nullptr || !has_known_shapes(node)) return;
    std::vector<Type> types;
    std::vector<Ints> shapes;
    for (const Value output : node.outputs) {
      types.push_back(output.type());
      shapes.push_back(output->dims);
    }
    expect(!std::ranges::all_of(shapes, all_known) || output_shapes(node, types) == shapes,
           "has other shapes than its kernel gives");
  }

  void check(const Block& block) {
    Values defined = block.parameters;
    for (const Value value : defined) unread[value.operator->()] = value->uses;
    for (const Node* node : block.nodes) {
      for (const Block& inner : node->blocks) check(inner);
      place = describe(graph.origins[node->origin]);
      check(*node);
      for (const Value output : node->outputs) {
        expect(unread.emplace(output.operator->(), output->uses).second, "runs twice");
        defined.push_back(output);
      }
    }
    place = "the end of a block";
    for (const Value result : block.results) read(result);
    for (const Value value : defined) expect(unread.extract(value.operator->()).mapped() == 0, "has miscounted uses");
  }

  const Graph& graph;
  const std::string& pass;
  std::string place;
  // The values in scope, and how many of their uses are still to come.
  std::unordered_map<const ValueData*, int64_t> unread;
};

}  // namespace

void verify_graph(const Graph& graph, const std::string& pass) { Verifier{graph, pass}.check(graph.main); }

}  // namespace mote::convert
