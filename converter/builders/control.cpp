#include "converter/builders/control.h"

#include <algorithm>
#include <set>

#include "converter/builders/movement.h"
#include "converter/builders/ranks.h"
#include "converter/graph/graph.h"
#include "converter/graph/params.h"
#include "format/movement_generated.h"
#include "runtime/core/tensor.h"

namespace mote::convert {

namespace {

void check_condition(Value condition) {
  const bool has_one = !condition->ranked || !all_known(condition.dims()) || dim_product(condition.dims()) == 1;
  if (condition.type() != Type::kBool || !has_one) {
    invalid("the condition must be one bool, but is ", condition.type(), " ", describe(condition->dims));
  }
}

void expect_type(Type type, Value value) {
  if (type != value.type()) invalid("a value is ", type, " on one path but ", value.type(), " on another");
}

// The shapes that a loop's variable takes, over all iterations.
class VariableShapes {
 public:
  explicit VariableShapes(Value first) : type_(first.type()), shapes_(possible_shapes(first)) {}

  ResultType inside() const { return one_of(type_, shapes_); }

  // Returns whether `next` added anything.
  bool widen(Value next) {
    expect_type(type_, next);
    bool changed = false;
    last_ranks_.clear();
    for (const Dims& dims : possible_shapes(next)) {
      last_ranks_.insert(dims.size());
      // A symbol from the body stands for the size in one iteration only.
      const bool is_new = std::ranges::count(shapes_, dims.size(), &Dims::size) == 0;
      if (is_new) include(shapes_, dims);
      changed |= is_new;
      Dims& own = *std::ranges::find(shapes_, dims.size(), &Dims::size);
      for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (is_new ? is_known(dims[axis]) : loose_.contains(own[axis]) || own[axis] == dims[axis]) continue;
        loose_.insert(own[axis] = unknown_dim());
        changed = true;
      }
    }
    return changed;
  }

  // After the last iteration, a loose dimension has another value than it had on entering it.
  ResultType after(bool certainly_entered) const {
    Shapes shapes = shapes_;
    if (certainly_entered) std::erase_if(shapes, [&](const Dims& dims) { return !last_ranks_.contains(dims.size()); });
    for (Dims& dims : shapes) {
      for (Dim& dim : dims) dim = loose_.contains(dim) ? unknown_dim() : dim;
    }
    return one_of(type_, shapes);
  }

 private:
  Type type_;
  Shapes shapes_;
  // The symbols that stand for any size.
  std::set<Dim> loose_;
  std::set<size_t> last_ranks_;
};

// Only known sizes hold for every iteration, and for none.
ResultType stack_of(Value entry) {
  Shapes shapes;
  for (const Dims& sizes : possible_shapes(entry)) {
    Dims dims = {unknown_dim()};
    for (const Dim dim : sizes) dims.push_back(is_known(dim) ? dim : unknown_dim());
    if (entry->ranked || dims.size() <= kMaxRank) shapes.push_back(dims);
  }
  // With no entries to take a rank from, it is an empty vector.
  if (shapes.size() > 1) include(shapes, {0});
  return one_of(entry.type(), shapes);
}

}  // namespace

void require(Value condition, const std::string& message) {
  fb::RequireT params;
  params.message = message;
  emit(make_node(slot::require, {.condition = condition}, params), Type::kBool, {0});
}

Values branch(Value condition, const std::function<Values()>& if_true, const std::function<Values()>& if_false) {
  check_condition(condition);
  if (const std::optional<double> known = condition.scalar()) return *known != 0 ? if_true() : if_false();
  std::vector<Block> blocks(2);
  Values first;
  Values second;
  Graph::active().build_in(blocks[0], [&] { first = if_true(); });
  Graph::active().build_in(blocks[1], [&] { second = if_false(); });
  if (first.size() != second.size()) invalid("the two branches give different results");
  Node& node = open_branch({condition}, std::move(blocks));
  for (size_t index = 0; index < first.size(); ++index)
    first[index] = add_branch_result(node, {first[index], second[index]});
  return first;
}

Node& open_branch(const Values& conditions, std::vector<Block> blocks) {
  for (const Value condition : conditions) check_condition(condition);
  // Every node has an output, even a branch that is there only for the checks inside it.
  for (Block& block : blocks) Graph::add_result(block, conditions[0]);
  Node node{.primitive = &kBranch, .inputs = conditions};
  node.blocks = std::move(blocks);
  return *emit(std::move(node), {one_of(Type::kBool, possible_shapes(conditions[0]))})[0]->producer;
}

Value add_branch_result(Node& branch, const Values& results) {
  Shapes shapes;
  for (size_t index = 0; index < results.size(); ++index) {
    expect_type(results[0].type(), results[index]);
    for (const Dims& dims : possible_shapes(results[index])) include(shapes, dims);
    Graph::add_result(branch.blocks[index], results[index]);
  }
  const Value output = Graph::active().parameter(one_of(results[0].type(), shapes));
  output->producer = &branch;
  return branch.outputs.emplace_back(output);
}

Values loop(Value enter, const Values& initial, const std::function<Iteration(const Values& variables)>& body) {
  check_condition(enter);
  Graph& graph = Graph::active();
  std::vector<VariableShapes> shapes(initial.begin(), initial.end());
  Block block;
  Iteration iteration;
  for (bool changed = true; changed;) {
    block = {};
    for (const VariableShapes& variable : shapes) block.parameters.push_back(graph.parameter(variable.inside()));
    graph.build_in(block, [&] { iteration = body(block.parameters); });
    check_condition(iteration.go_on);
    if (iteration.variables.size() != shapes.size())
      invalid("the body gives ", iteration.variables.size(), " variables but takes ", shapes.size());
    changed = false;
    for (size_t index = 0; index < shapes.size(); ++index) changed |= shapes[index].widen(iteration.variables[index]);
  }
  for (const Values& results : {Values{iteration.go_on}, iteration.variables, iteration.stacked}) {
    for (const Value result : results) Graph::add_result(block, result);
  }

  std::vector<ResultType> types;
  types.reserve(block.results.size());
  for (const VariableShapes& variable : shapes) types.push_back(variable.after(enter.scalar() == 1));
  for (const Value entry : iteration.stacked) types.push_back(stack_of(entry));
  Node node{.primitive = &kLoop, .inputs = {enter}};
  node.inputs.insert(node.inputs.end(), initial.begin(), initial.end());
  node.blocks = {std::move(block)};
  return emit(std::move(node), types);
}

}  // namespace mote::convert
