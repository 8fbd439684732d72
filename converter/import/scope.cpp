#include "converter/import/scope.h"

#include <algorithm>

#include "converter/builders/container.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/sequence.h"
#include "converter/builders/strings.h"
#include "converter/graph/storage.h"
#include "converter/import/expansion.h"

namespace mote::convert {
namespace {

constexpr int kDeepestNesting = 64;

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

void list_values(const Item& item, Values& values) {
  values.insert(values.end(), item.parts.begin(), item.parts.end());
  if (!item.sequence || !item.sequence->elements) return;
  for (const Item& element : *item.sequence->elements) list_values(element, values);
}

// The importer lowers it itself, since later nodes may go on in its branches.
const OperatorTable kOperators = {{"If", 1, "then_branch else_branch", Wrap::kNothing, nullptr}};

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

void Scope::define_constant(const std::string& name, const Array& array) {
  const Item& item = names_[name] = constant_item(array);
  if (item.parts[0]->name.empty()) item.parts[0]->name = name;
}

Items Scope::lower_main(const OnnxGraph& graph) {
  // After how many nodes each name is no longer needed.
  std::unordered_map<std::string, size_t> needed_until;
  for (size_t done = 0; const OnnxNode* node : importer_.orders.of(graph).nodes) {
    ++done;
    for (const std::string& name : names_read_by(*node)) needed_until[name] = done;
  }
  for (const OnnxPort& output : graph.outputs) needed_until[output.name] = SIZE_MAX;
  WeightPool& weights = Graph::active().storage().weights;
  Items outputs = lower_nodes(graph, [&](size_t done) {
    if (!weights.has_grown()) return;
    std::erase_if(names_, [&](const auto& entry) { return needed_until[entry.first] <= done; });
    std::erase_if(varied_, [&](const auto& entry) { return needed_until[entry.first] <= done; });
    Values held;
    for (const auto& [name, item] : names_) list_values(item, held);
    for (const auto& [name, item] : varied_) {
      for (const Item& arm : item.arms) list_values(arm, held);
    }
    weights.free_unread(held);
  });
  Graph::active().origin = 0;
  return outputs;
}

std::vector<std::string> Scope::names_read_by(const OnnxNode& node) {
  std::vector<std::string> names = node.inputs;
  for (const OnnxAttribute& attribute : node.attributes) {
    if (!attribute.graph) continue;
    const std::set<std::string>& captured = importer_.orders.of(*attribute.graph).captured;
    names.insert(names.end(), captured.begin(), captured.end());
  }
  return names;
}

Items Scope::lower_subgraph(const OnnxGraph& graph, const Items& arguments) {
  Scope scope = inner();
  for (const auto& [name, array] : graph.initializers) scope.define_constant(name, array);
  size_t bound = 0;
  for (const OnnxPort& input : graph.inputs) {
    if (arguments.size() != graph.inputs.size() && scope.names_.contains(input.name)) continue;
    if (bound < arguments.size()) scope.names_[input.name] = arguments[bound];
    ++bound;
  }
  if (bound != arguments.size())
    invalid("graph \"", graph.name, "\" takes ", bound, " inputs but is given ", arguments.size());
  const OriginId origin = Graph::active().origin;
  Items outputs = scope.lower_nodes(graph);
  Graph::active().origin = origin;
  return outputs;
}

Items Scope::lower_nodes(const OnnxGraph& source, const std::function<void(size_t done)>& after) {
  Graph& graph = Graph::active();
  for (size_t done = 0; const OnnxNode* next : importer_.orders.of(source).nodes) {
    const OnnxNode& node = *next;
    graph.origin = static_cast<OriginId>(graph.origins.size());
    graph.origins.push_back({label_of(node), node.op});
    try {
      if (call_attributes_ != nullptr) {
        lower_node(with_call_attributes(node, *call_attributes_));
      } else {
        lower_node(node);
      }
    } catch (const NodeError&) {
      throw;
    } catch (const Error& error) {
      throw NodeError(error.code(), text_of(describe(Origin{label_of(node), node.op}), ": ", error.what()));
    }
    if (after) after(++done);
  }
  Items outputs;
  outputs.reserve(source.outputs.size());
  for (const OnnxPort& output : source.outputs) {
    join(output.name);
    outputs.push_back(find(output.name));
  }
  for (const std::shared_ptr<Choice>& choice : choices_) choice->place();
  return outputs;
}

Items Scope::inputs_of(const OnnxNode& node) const {
  Items inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? Item() : find(name));
  return inputs;
}

Scope::Outputs Scope::lower_once(const OnnxNode& node, const Items& inputs) {
  if (++importer_.nodes_lowered > kMostNodesInlined) refuse_expansion();
  Outputs outputs;
  if (const Operator* entry = importer_.catalog.find_operator(node, *opsets_)) {
    Context context(node, importer_.catalog.opset_of(node, *opsets_), inputs, *this);
    outputs = entry->lower != nullptr ? unvaried(lower_operator(*entry, context)) : lower_if(context);
  } else {
    const OnnxFunction* function = importer_.catalog.find_function(node);
    if (function == nullptr) unsupported("the operator is not supported");
    outputs = unvaried(call(*function, node, inputs));
  }
  outputs.resize(node.outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (node.outputs[index].empty()) {
      outputs[index] = {};
    } else if (!outputs[index].joined && !outputs[index].choice) {
      invalid("the operator has no output ", index);
    }
  }
  return outputs;
}

Scope::Outputs Scope::lower_if(const Context& context) {
  const Value condition = context[0];
  if (condition.type() != Type::kBool) invalid("the condition must be bool, but is ", condition.type());
  const OnnxGraph* bodies[] = {&context.graph("then_branch"), &context.graph("else_branch")};
  if (const std::optional<double> known = condition.scalar())
    return unvaried(lower_subgraph(*bodies[*known != 0 ? 0 : 1], {}));
  for (const OnnxGraph* body : bodies) {
    // A name that is never defined is wrong whichever branch is taken.
    for (const std::string& name : importer_.orders.of(*body).captured) {
      if (!name.empty()) find(name);
    }
  }
  const auto choice = std::make_shared<Choice>(Values{condition, ~condition});
  Outputs outputs =
      choice->build([&](size_t arm) { return lower_subgraph(*bodies[arm], {}); }, Choice::Tolerate::kInvalid);
  if (std::ranges::none_of(outputs, differs_in_rank)) {
    choice->place();
    return unvaried(joined(outputs));
  }
  // Types that cannot be joined are this node's fault, and not that of the one which happens to join them.
  for (const Varied& output : outputs) {
    if (Item first = output.choice ? output.arms[0] : Item()) generalise(first, output.arms[1]);
  }
  return outputs;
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
  return scope.lower_nodes(function.body);
}

}  // namespace mote::convert
