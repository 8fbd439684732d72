#include "converter/import/scope.h"

#include <algorithm>

#include "converter/builders/elementwise.h"
#include "converter/builders/strings.h"

namespace mote::convert {
namespace {

constexpr int kDeepestNesting = 64;
// Counts a function's nodes at each call, and a loop's each time that its body is traced.
constexpr size_t kMostNodesLowered = 2'000'000;

Items lower_in_float32(const Operator& entry, Context& context) {
  Type first = Type::kUndefined;
  for (Item& input : context.inputs) {
    if (!input.is_tensor() || !(is_half(input.element) || input.element == Type::kFloat32)) continue;
    if (first == Type::kUndefined) first = input.element;
    input = cast(input.parts[0], Type::kFloat32);
  }
  Items outputs = entry.lower(context).items;
  for (Item& output : outputs) {
    if (is_half(first) && output.is_tensor() && output.element == Type::kFloat32) output = cast(output.parts[0], first);
  }
  return outputs;
}

Items lower_on_row_numbers(const Operator& entry, Context& context) {
  std::vector<Item*> strings;
  for (Item& input : context.inputs) {
    if (input.is_strings()) strings.push_back(&input);
  }
  if (strings.empty()) return entry.lower(context).items;
  share_string_table(strings);
  const Value table = strings[0]->parts[1];
  for (Item* input : strings) *input = Item(input->parts[0]);
  Items outputs = entry.lower(context).items;
  for (Item& output : outputs) {
    if (output.is_tensor() && output.element == Type::kInt32) output = strings_item(output.parts[0], table);
  }
  return outputs;
}

Items lower_operator(const Operator& entry, Context& context) {
  if (entry.wrap == Wrap::kInFloat32) return lower_in_float32(entry, context);
  if (entry.wrap == Wrap::kMovesElements) return lower_on_row_numbers(entry, context);
  return entry.lower(context).items;
}

// The node with each attribute that refers to the call's replaced by it, or dropped when the call has none.
OnnxNode with_call_attributes(OnnxNode node, const std::vector<OnnxAttribute>& call) {
  for (OnnxAttribute& attribute : node.attributes) {
    const auto given =
        std::find_if(call.begin(), call.end(), [&](const auto& other) { return other.name == attribute.reference; });
    if (attribute.reference.empty() || given == call.end()) continue;
    std::string name = attribute.name;
    attribute = *given;
    attribute.name = std::move(name);
  }
  std::erase_if(node.attributes, [](const OnnxAttribute& attribute) { return !attribute.reference.empty(); });
  return node;
}

}  // namespace

Scope Scope::inner() {
  if (depth_ >= kDeepestNesting) {
    throw Error(ErrorCode::kLimitExceeded,
                text_of("subgraphs and functions nest beyond the limit of ", kDeepestNesting));
  }
  Scope scope(importer_, *opsets_);
  scope.outer_ = this;
  scope.call_attributes_ = call_attributes_;
  scope.depth_ = depth_ + 1;
  return scope;
}

const Item& Scope::find(const std::string& name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->names_.find(name); found != scope->names_.end()) return found->second;
  }
  invalid("\"", name, "\" is never defined");
}

void Scope::bind(const OnnxNode& node, const Items& outputs) {
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (node.outputs[index].empty()) continue;
    if (index >= outputs.size() || !outputs[index]) invalid("the operator has no output ", index);
    names_[node.outputs[index]] = outputs[index];
  }
}

Items Scope::lower_subgraph(const OnnxGraph& graph, const Items& arguments) {
  Scope scope = inner();
  for (const auto& [name, array] : graph.initializers) {
    const Item& item = scope.names_[name] = constant_item(array);
    if (item.parts[0]->name.empty()) item.parts[0]->name = name;
  }
  size_t bound = 0;
  for (const OnnxPort& input : graph.inputs) {
    if (arguments.size() != graph.inputs.size() && scope.names_.contains(input.name)) continue;
    if (bound < arguments.size()) scope.names_[input.name] = arguments[bound];
    ++bound;
  }
  if (bound != arguments.size())
    invalid("graph \"", graph.name, "\" takes ", bound, " inputs but is given ", arguments.size());
  const OriginId origin = Graph::active().origin;
  Items outputs = scope.lower_rest({graph, importer_.orders.of(graph).nodes});
  Graph::active().origin = origin;
  return outputs;
}

Items Scope::lower_rest(Rest rest) {
  Graph& graph = Graph::active();
  while (!rest.nodes.empty()) {
    const OnnxNode& node = *rest.nodes.front();
    rest.nodes = rest.nodes.subspan(1);
    if (++importer_.nodes_lowered > kMostNodesLowered) {
      throw Error(ErrorCode::kLimitExceeded,
                  text_of("the model expands beyond the limit of ", kMostNodesLowered, " nodes"));
    }
    graph.origin = static_cast<OriginId>(graph.origins.size());
    graph.origins.push_back({label_of(node), node.op});
    try {
      const std::optional<Items> outputs = call_attributes_ != nullptr
                                               ? lower_node(with_call_attributes(node, *call_attributes_), rest)
                                               : lower_node(node, rest);
      if (outputs) return *outputs;
    } catch (const NodeError&) {
      throw;
    } catch (const Error& error) {
      throw NodeError(error.code(), text_of(describe(Origin{label_of(node), node.op}), ": ", error.what()));
    }
  }
  Items outputs;
  outputs.reserve(rest.graph.outputs.size());
  for (const OnnxPort& output : rest.graph.outputs) outputs.push_back(find(output.name));
  return outputs;
}

std::optional<Items> Scope::lower_node(const OnnxNode& node, Rest rest) {
  Items inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? Item() : find(name));
  const Operator* entry = importer_.catalog.find_operator(node, *opsets_);
  if (entry == nullptr) {
    const OnnxFunction* function = importer_.catalog.find_function(node);
    if (function == nullptr) unsupported("the operator is not supported");
    bind(node, call(*function, node, inputs));
    return std::nullopt;
  }
  Context context(node, importer_.catalog.opset_of(node, *opsets_), std::move(inputs), *this);
  if (entry->lower == nullptr) return lower_if(context, rest);
  if (should_fork_on_squeeze(context, rest)) {
    return fork_on_squeeze(node, context.inputs[0], context.inputs[0].parts[0].rank(), rest);
  }
  bind(node, lower_operator(*entry, context));
  return std::nullopt;
}

Items Scope::call(const OnnxFunction& function, const OnnxNode& node, const Items& arguments) {
  if (arguments.size() > function.body.inputs.size()) {
    invalid("the function takes ", function.body.inputs.size(), " inputs but is given ", arguments.size());
  }
  // The call's own come first, and so are found first.
  std::vector<OnnxAttribute> attributes = node.attributes;
  attributes.insert(attributes.end(), function.defaults.begin(), function.defaults.end());
  Scope scope = inner();
  scope.outer_ = nullptr;
  scope.opsets_ = &function.opsets;
  scope.call_attributes_ = &attributes;
  for (size_t index = 0; index < function.body.inputs.size(); ++index) {
    scope.names_[function.body.inputs[index].name] = index < arguments.size() ? arguments[index] : Item();
  }
  return scope.lower_rest({function.body, importer_.orders.of(function.body).nodes});
}

}  // namespace mote::convert
