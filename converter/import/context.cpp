#include "converter/import/context.h"

#include <algorithm>
#include <cstring>

#include "converter/import/scope.h"

namespace mote::convert {
namespace {

using Kind = OnnxAttribute::Kind;

const char* describe(Kind kind) {
  static constexpr const char* kNames[] = {"an integer", "a float",  "text",   "a tensor",       "a graph",
                                           "a type",     "integers", "floats", "a list of text", "something else"};
  return kNames[static_cast<size_t>(kind)];
}

const OnnxAttribute* find(const Context& context, const std::string& name, Kind kind, bool required) {
  const OnnxAttribute* attribute = context.attribute(name);
  if (attribute == nullptr && required) invalid("attribute \"", name, "\" is missing");
  if (attribute != nullptr && attribute->kind != kind) {
    invalid("attribute \"", name, "\" must be ", describe(kind), " but is ", describe(attribute->kind));
  }
  return attribute;
}

std::vector<Operator>& registry() {
  static std::vector<Operator> operators;
  return operators;
}

}  // namespace

const Item& Context::item(size_t input) const {
  if (!has(input)) invalid("input ", input, " is missing");
  return inputs[input];
}

Value Context::operator[](size_t input) const {
  const Item& found = item(input);
  if (!found.is_tensor()) {
    invalid("input ", input, " must be a tensor of numbers, but is ", found.is_strings() ? "strings" : "a container");
  }
  return found.parts[0];
}

Values Context::tensors() const {
  Values values = {(*this)[0]};
  for (size_t input = 1; input < inputs.size(); ++input) values.push_back((*this)[input]);
  return values;
}

Value Context::floats(size_t input) const {
  const Value value = (*this)[input];
  if (!is_float(value.type())) invalid("input ", input, " must have a float type, but is ", value.type());
  return value;
}

const OnnxAttribute* Context::attribute(const std::string& name) const {
  const auto found = std::find_if(node.attributes.begin(), node.attributes.end(),
                                  [&](const OnnxAttribute& attribute) { return attribute.name == name; });
  return found != node.attributes.end() ? &*found : nullptr;
}

int64_t Context::integer(const std::string& name, std::optional<int64_t> fallback) const {
  const OnnxAttribute* found = find(*this, name, Kind::kInt, !fallback);
  return found != nullptr ? found->ints.at(0) : fallback.value_or(0);
}

bool Context::flag(const std::string& name, bool fallback) const {
  const int64_t value = integer(name, fallback ? 1 : 0);
  if (value != 0 && value != 1) invalid("attribute \"", name, "\" must be 0 or 1 but is ", value);
  return value == 1;
}

float Context::real(const std::string& name, std::optional<float> fallback) const {
  const OnnxAttribute* found = find(*this, name, Kind::kFloat, !fallback);
  return found != nullptr ? found->floats.at(0) : fallback.value_or(0);
}

std::string Context::text(const std::string& name, const char* fallback) const {
  const OnnxAttribute* found = find(*this, name, Kind::kString, fallback == nullptr);
  return found != nullptr ? found->strings.at(0) : fallback;
}

int Context::choice(const std::string& name, std::initializer_list<const char*> choices) const {
  const std::string chosen = text(name, *choices.begin());
  const auto* found = std::find(choices.begin(), choices.end(), chosen);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string listed;
  for (const char* choice : choices) listed += text_of(listed.empty() ? "" : ", ", choice);
  invalid("attribute \"", name, "\" must be one of ", listed, " but is \"", chosen, "\"");
}

Type Context::type(const std::string& name, std::optional<Type> fallback) const {
  if (fallback && attribute(name) == nullptr) return *fallback;
  const int64_t number = integer(name);
  const auto type = static_cast<Type>(number);
  if (number != static_cast<int64_t>(type) || (size_of(type) == 0 && type != Type::kString)) {
    unsupported("attribute \"", name, "\" names element type ", number, ", which mote does not have");
  }
  return type;
}

Ints Context::integers(const std::string& name, Ints fallback) const {
  const OnnxAttribute* found = find(*this, name, Kind::kInts, false);
  return found != nullptr ? found->ints : std::move(fallback);
}

std::vector<float> Context::reals(const std::string& name) const {
  const OnnxAttribute* found = find(*this, name, Kind::kFloats, false);
  return found != nullptr ? found->floats : std::vector<float>{};
}

std::vector<std::string> Context::texts(const std::string& name) const {
  const OnnxAttribute* found = find(*this, name, Kind::kStrings, false);
  return found != nullptr ? found->strings : std::vector<std::string>{};
}

const Array& Context::tensor(const std::string& name) const { return find(*this, name, Kind::kTensor, true)->tensor; }

const OnnxGraph& Context::graph(const std::string& name) const { return *find(*this, name, Kind::kGraph, true)->graph; }

Value Context::integers_or_input(const std::string& name, size_t input, int64_t since) const {
  if (opset >= since) {
    if (attribute(name) != nullptr) invalid("\"", name, "\" is an input from opset ", since, ", not an attribute");
    return optional(input);
  }
  if (has(input)) invalid("\"", name, "\" is an attribute before opset ", since, ", not an input");
  return attribute(name) != nullptr ? constant(integers(name)) : Value();
}

Items Context::lower(const OnnxGraph& graph, const Items& arguments) const {
  return scope_.lower_subgraph(graph, arguments);
}

OperatorTable::OperatorTable(std::initializer_list<Operator> operators) {
  registry().insert(registry().end(), operators);
  std::sort(registry().begin(), registry().end(), [](const Operator& a, const Operator& b) {
    const int order = std::strcmp(a.name, b.name);
    return order != 0 ? order < 0 : a.since < b.since;
  });
}

const std::vector<Operator>& all_operators() { return registry(); }

}  // namespace mote::convert
