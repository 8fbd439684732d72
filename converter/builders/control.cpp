#include "converter/builders/control.h"

#include "converter/builders/movement.h"
#include "converter/graph/graph.h"
#include "converter/graph/params.h"
#include "format/movement_generated.h"

namespace mote::convert {

namespace {

void check_condition(Value condition) {
  const bool has_one = !condition->ranked || !all_known(condition.dims()) || dim_product(condition.dims()) == 1;
  if (condition.type() != Type::kBool || !has_one) {
    invalid("the condition must be one bool, but is ", condition.type(), " ", describe(condition->dims));
  }
}

ResultType type_of(Value value) { return {value.type(), value->dims, value->ranked}; }

// Loosens `type` until `value` fits it too. `is_loose` marks the axes that already fit anything.
bool loosen(ResultType& type, std::vector<bool>& is_loose, Value value) {
  if (type.type != value.type()) invalid("a value is ", type.type, " on one path but ", value.type(), " on another");
  if (!type.ranked) return false;
  if (!value->ranked || value.dims().size() != type.dims.size()) {
    type = {type.type, {}, false};
    return true;
  }
  bool changed = false;
  is_loose.resize(type.dims.size());
  for (size_t axis = 0; axis < type.dims.size(); ++axis) {
    if (is_loose[axis] || type.dims[axis] == value.dims()[axis]) continue;
    type.dims[axis] = unknown_dim();
    is_loose[axis] = changed = true;
  }
  return changed;
}

Block build_block(const std::function<Values()>& body) {
  Block block;
  Graph::active().build_in(block, [&] {
    for (const Value result : body()) Graph::add_result(block, result);
  });
  return block;
}

// Only known sizes hold for every iteration, and for none.
ResultType stack_of(Value entry) {
  if (!entry->ranked) return {entry.type(), {}, false};
  Dims dims = {unknown_dim()};
  for (const Dim dim : entry.dims()) dims.push_back(is_known(dim) ? dim : unknown_dim());
  return {entry.type(), dims};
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
  Block first = build_block(if_true);
  return branch(condition, std::move(first), build_block(if_false));
}

Values branch(Value condition, Block if_true, Block if_false) {
  check_condition(condition);
  if (if_true.results.size() != if_false.results.size()) invalid("the two branches give different results");
  std::vector<ResultType> results;
  for (size_t index = 0; index < if_true.results.size(); ++index) {
    std::vector<bool> is_loose;
    loosen(results.emplace_back(type_of(if_true.results[index])), is_loose, if_false.results[index]);
  }
  Node node{.primitive = &kBranch, .inputs = {condition}};
  node.blocks = {std::move(if_true), std::move(if_false)};
  return emit(std::move(node), results);
}

Values loop(Value enter, const Values& initial, const std::function<Iteration(const Values& variables)>& body) {
  check_condition(enter);
  std::vector<ResultType> types;
  for (const Value value : initial) types.push_back(type_of(value));
  std::vector<std::vector<bool>> is_loose(types.size());

  Block block;
  Iteration iteration;
  for (bool changed = true; changed;) {
    Values variables;
    for (const ResultType& type : types) variables.push_back(Graph::active().parameter(type));
    block = build_block([&] {
      iteration = body(variables);
      check_condition(iteration.go_on);
      Values results = {iteration.go_on};
      results.insert(results.end(), iteration.variables.begin(), iteration.variables.end());
      results.insert(results.end(), iteration.stacked.begin(), iteration.stacked.end());
      return results;
    });
    block.parameters = variables;
    if (iteration.variables.size() != types.size())
      invalid("the body gives ", iteration.variables.size(), " variables but takes ", types.size());
    changed = false;
    for (size_t index = 0; index < types.size(); ++index)
      changed |= loosen(types[index], is_loose[index], iteration.variables[index]);
  }

  // After the last iteration, a loose dimension has another value than it had on entering it.
  for (size_t index = 0; index < types.size(); ++index) {
    for (size_t axis = 0; axis < types[index].dims.size(); ++axis) {
      if (is_loose[index][axis]) types[index].dims[axis] = unknown_dim();
    }
  }
  for (const Value entry : iteration.stacked) types.push_back(stack_of(entry));
  Node node{.primitive = &kLoop, .inputs = {enter}};
  node.inputs.insert(node.inputs.end(), initial.begin(), initial.end());
  node.blocks = {std::move(block)};
  return emit(std::move(node), types);
}

}  // namespace mote::convert
