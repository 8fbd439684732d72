// What a lowering sees of one ONNX node, and the table that lowerings register in.
#pragma once

#include <initializer_list>

#include "converter/graph/item.h"

namespace mote::convert {

class Scope;

// Getters throw, naming the attribute or input, when it is required but absent, or is of the wrong kind.
class Context {
 public:
  Context(const OnnxNode& node, int64_t opset, Items inputs, Scope& scope)
      : node(node), opset(opset), inputs(std::move(inputs)), scope_(scope) {}

  bool has(size_t input) const { return input < inputs.size() && inputs[input]; }
  const Item& item(size_t input) const;
  // A required tensor of numbers.
  Value operator[](size_t input) const;
  // Empty when left out.
  Value optional(size_t input) const { return has(input) ? (*this)[input] : Value(); }
  Values tensors() const;
  // As operator[], and refuses any type that is not a float.
  Value floats(size_t input) const;
  // Whether the node names this output.
  bool wants(size_t output) const { return output < node.outputs.size() && !node.outputs[output].empty(); }

  const OnnxAttribute* attribute(const std::string& name) const;
  int64_t integer(const std::string& name, std::optional<int64_t> fallback = {}) const;
  // An integer that must be 0 or 1.
  bool flag(const std::string& name, bool fallback = false) const;
  float real(const std::string& name, std::optional<float> fallback = {}) const;
  std::string text(const std::string& name, const char* fallback = nullptr) const;
  // The index in `choices` of a text attribute, which defaults to the first.
  int choice(const std::string& name, std::initializer_list<const char*> choices) const;
  // An integer that numbers an element type.
  Type type(const std::string& name, std::optional<Type> fallback = {}) const;
  // Lists default to empty, or to `fallback`.
  Ints integers(const std::string& name, Ints fallback = {}) const;
  std::vector<float> reals(const std::string& name) const;
  std::vector<std::string> texts(const std::string& name) const;
  const Array& tensor(const std::string& name) const;
  const OnnxGraph& graph(const std::string& name) const;
  // An int64 vector that is an attribute before opset `since`, and an input from then on. Empty when left out.
  Value integers_or_input(const std::string& name, size_t input, int64_t since) const;

  // Lowers a subgraph into the current block, with the names around this node in scope.
  Items lower(const OnnxGraph& graph, const Items& arguments) const;

  const OnnxNode& node;
  // The version of the node's domain.
  const int64_t opset;
  Items inputs;

 private:
  Scope& scope_;
};

// A lowering's outputs. It may return more than the node wants, and leave unwanted ones empty.
struct Results {
  // NOLINTBEGIN(google-explicit-constructor): so that a lowering can return what it has
  Results(Value value) : items{value} {}
  Results(Item item) : items{std::move(item)} {}
  Results(const Values& values) : items(values.begin(), values.end()) {}
  Results(Items items) : items(std::move(items)) {}
  Results(std::initializer_list<Item> items) : items(items) {}
  // NOLINTEND(google-explicit-constructor)

  Items items;
};

// What the importer does around a lowering.
enum class Wrap : uint8_t {
  kNothing,
  // Casts float16 and bfloat16 inputs to float32, and float32 outputs back to the first float input's type, so that the
  // operator computes in float32 and rounds once. Passes move these casts into the kernels.
  kInFloat32,
  // For operators that only move elements: strings arrive as int32 row numbers, and int32 outputs of a node with string
  // inputs become strings again.
  kMovesElements,
};

struct Operator {
  // "Conv", or with its domain, "com.microsoft.FusedConv".
  const char* name;
  // The first opset that this entry serves. It serves up to the next entry of the same name.
  int64_t since;
  // The attributes allowed, separated by spaces. Any other is refused.
  const char* attributes;
  Wrap wrap;
  Results (*lower)(Context&);
};

// Each file in converter/lower defines one of these, at namespace scope.
struct OperatorTable {
  OperatorTable(std::initializer_list<Operator> operators);
};

// Sorted by name, then by `since`.
const std::vector<Operator>& all_operators();

}  // namespace mote::convert
