// If. Lowerings need to know ranks, and exporters write Ifs whose branches differ in rank, such as "squeeze this axis
// if it has length 1". Then the rest of the graph is lowered once for each branch, and usually only one is valid.
// A Squeeze without axes makes the same choice for each dynamic dimension.
#include <algorithm>

#include "converter/builders/container.h"
#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/import/scope.h"

namespace mote::convert {
namespace {

// Beyond this, results that differ in rank are left without one.
constexpr size_t kMostForks = 64;
constexpr int kMostSqueezeChoices = 3;

struct Branch {
  Block block;
  Items items;
  // Why its shapes or types cannot work. That matters only to a run that takes it.
  std::optional<Error> failure;
};

Branch try_branch(const std::function<Items()>& body) {
  Graph& graph = Graph::active();
  const OriginId origin = graph.origin;
  Branch branch;
  try {
    graph.build_in(branch.block, [&] { branch.items = body(); });
  } catch (const NodeError& error) {
    if (error.code() != ErrorCode::kInvalidModel) throw;
    branch.failure = error;
  }
  graph.origin = origin;
  return branch;
}

bool differ_in_rank(const Branch& a, const Branch& b) {
  for (size_t index = 0; index < std::min(a.items.size(), b.items.size()); ++index) {
    if (!a.items[index].is_tensor() || !b.items[index].is_tensor()) continue;
    if (a.items[index].parts[0]->dims.size() != b.items[index].parts[0]->dims.size()) return true;
  }
  return false;
}

Items join(Value condition, Branch if_true, Branch if_false) {
  if (if_true.failure && if_false.failure) throw NodeError(if_true.failure->code(), if_true.failure->what());
  if (const std::optional<Error>& failure = if_true.failure ? if_true.failure : if_false.failure) {
    require(if_true.failure ? ~condition : condition, failure->what());
    Branch& valid = if_true.failure ? if_false : if_true;
    Graph::active().append(std::move(valid.block));
    return valid.items;
  }
  if (if_true.items.size() != if_false.items.size()) {
    invalid("one branch gives ", if_true.items.size(), " outputs and the other ", if_false.items.size());
  }
  for (size_t index = 0; index < if_true.items.size(); ++index) {
    generalise(if_true.items[index], if_false.items[index]);
    generalise(if_false.items[index], if_true.items[index]);
  }
  for (Branch* side : {&if_true, &if_false}) {
    for (const Item& item : side->items) {
      for (const Value part : item.parts) Graph::add_result(side->block, part);
    }
  }
  const Values parts = branch(condition, std::move(if_true.block), std::move(if_false.block));
  auto next = parts.begin();
  for (Item& item : if_true.items) {
    for (Value& part : item.parts) part = *next++;
  }
  return if_true.items;
}

// The importer lowers it itself, since it may need the rest of the graph.
const OperatorTable kOperators = {{"If", 1, "then_branch else_branch", Wrap::kNothing, nullptr}};

}  // namespace

std::optional<Items> Scope::lower_if(const Context& context, Rest rest) {
  const Value condition = context[0];
  if (condition.type() != Type::kBool) invalid("the condition must be bool, but is ", condition.type());
  const OnnxGraph* bodies[] = {&context.graph("then_branch"), &context.graph("else_branch")};
  if (const std::optional<double> known = condition.scalar()) {
    bind(context.node, lower_subgraph(*bodies[*known != 0 ? 0 : 1], {}));
    return std::nullopt;
  }
  for (const OnnxGraph* body : bodies) {
    // A name that is never defined is wrong whichever branch is taken.
    for (const std::string& name : importer_.orders.of(*body).captured) {
      if (!name.empty()) find(name);
    }
  }

  Branch if_true = try_branch([&] { return lower_subgraph(*bodies[0], {}); });
  Branch if_false = try_branch([&] { return lower_subgraph(*bodies[1], {}); });
  if (!differ_in_rank(if_true, if_false) || rest.nodes.empty() || ++importer_.forks > kMostForks) {
    bind(context.node, join(condition, std::move(if_true), std::move(if_false)));
    return std::nullopt;
  }
  const auto with_rest = [&](Branch& side) {
    return try_branch([&] {
      Graph::active().append(std::move(side.block));
      Scope scope = inner();
      scope.bind(context.node, side.items);
      return scope.lower_rest(rest);
    });
  };
  Branch whole_if_true = with_rest(if_true);
  return join(condition, std::move(whole_if_true), with_rest(if_false));
}

bool Scope::should_fork_on_squeeze(const Context& context, Rest rest) {
  if (context.node.op != "Squeeze" || context.has(1) || !context.integers("axes").empty()) return false;
  const Item& x = context.item(0);
  if (rest.nodes.empty() || !x.containers.empty() || !x.parts[0]->ranked) return false;
  const Dims& dims = x.parts[0].dims();
  const auto dynamic = std::count_if(dims.begin(), dims.end(), [](Dim dim) { return !is_known(dim); });
  if (dynamic == 0 || dynamic > kMostSqueezeChoices) return false;
  importer_.forks += (size_t{1} << dynamic) - 1;
  return importer_.forks <= kMostForks;
}

Items Scope::fork_on_squeeze(const OnnxNode& node, Item x, int64_t axes, Rest rest) {
  if (axes == 0) {
    Scope scope = inner();
    scope.bind(node, {x});
    return scope.lower_rest(rest);
  }
  const int64_t axis = axes - 1;
  const Value tensor = x.parts[0];
  const auto kept = [&] { return fork_on_squeeze(node, x, axis, rest); };
  const auto dropped = [&] {
    Item squeezed = x;
    squeezed.parts[0] = squeeze(tensor, {axis});
    return fork_on_squeeze(node, squeezed, axis, rest);
  };
  if (is_known(tensor.dim(axis))) return tensor.dim(axis) == 1 ? dropped() : kept();
  const Value is_one = equal(size_along(tensor, axis), 1);
  Branch if_one = try_branch(dropped);
  return join(is_one, std::move(if_one), try_branch(kept));
}

}  // namespace mote::convert
