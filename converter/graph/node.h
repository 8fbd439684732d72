// The converter's graph: values in single assignment, and nodes that each become one step of the runtime.
#pragma once

#include "converter/error.h"
#include "converter/graph/dim.h"
#include "converter/host/array.h"
#include "format/contract.h"

namespace mote::convert {

struct Node;

// Indexes Graph::origins.
using OriginId = uint32_t;

struct ValueData {
  Type type = Type::kUndefined;
  bool ranked = true;
  // Depends on constants alone, but may be unfolded because it is larger than they are.
  bool is_static = false;
  Dims dims;
  // Unless it is ranked: the shapes that it may have, as in builders/ranks.h. None stands for any.
  std::vector<Dims> alternatives;
  // Null for constants, model inputs and loop variables.
  Node* producer = nullptr;
  // Set for constants.
  std::shared_ptr<const Bytes> bytes;
  // The elements of a short integer tensor of sizes, where known as symbols: what Shape and arithmetic on it give.
  std::optional<Dims> sizes;
  // The ONNX initializer's name, for reports.
  std::string name;
  // Live nodes and outputs that read it.
  uint32_t uses = 0;
  ValueData* replacement = nullptr;
};

// A handle on a tensor of the active Graph. A default one is an operand left out.
class Value {
 public:
  Value() = default;
  explicit Value(ValueData* data) : data_(data) {}

  explicit operator bool() const { return data_ != nullptr; }
  bool operator==(const Value&) const = default;
  ValueData* operator->() const;

  Type type() const { return (*this)->type; }
  // These throw UnknownRank for a value that is not ranked. A negative axis counts from the end.
  const Dims& dims() const;
  int64_t rank() const { return static_cast<int64_t>(dims().size()); }
  Dim dim(int64_t axis) const { return dims()[this->axis(axis)]; }
  // `axis` counted from the start; throws when it is out of range.
  int64_t axis(int64_t axis) const;

  bool is_constant() const { return (*this)->bytes != nullptr; }
  bool is_static() const { return (*this)->is_static; }
  // The elements of a static value, computed now if they were not folded. Throws for any other value.
  Array array() const;
  // Set when the value is a constant with exactly one element.
  std::optional<double> scalar() const;

 private:
  ValueData* data_ = nullptr;
};

using Values = std::vector<Value>;

// The importer answers this by lowering the node again for each rank, so a lowering must let it pass.
struct UnknownRank : Error {
  explicit UnknownRank(Value value)
      : Error(ErrorCode::kUnsupported,
              "the rank of an operand is not known before the run; giving input shapes may help"),
        value(value) {}

  Value value;
};

// One function of an elementwise program. Register 0 is the kernel's result (for an `elementwise` node, input 0), the
// node's program inputs follow, and then each operation's result in turn.
struct Operation {
  const SlotInfo* slot = nullptr;
  Type type = Type::kUndefined;
  std::vector<int> operands;
  float alpha = 0;
  float beta = 0;
  OriginId origin = 0;

  FunctionId function() const { return slot != nullptr ? slot->contract : nullptr; }
};

// A list of nodes in running order: the whole model, a branch or a loop's body. It may read enclosing blocks' values.
struct Block {
  Values parameters;
  std::vector<Node*> nodes;
  Values results;
};

// make_node() in converter/graph/params.h fills one in.
struct Node {
  const Contract* primitive = nullptr;
  // The slot that runs it. Null for control flow, and until a pass has chosen one.
  const SlotInfo* kernel = nullptr;
  Values inputs;
  // From pack_params().
  Bytes params;
  std::vector<const SlotInfo*> helpers;
  std::vector<Operation> program;
  // How many of the last inputs belong to the program.
  int program_inputs = 0;
  // The slot that casts input 0 as it is read, if any.
  const SlotInfo* widen = nullptr;
  // The transpose that takes output 0 to its ONNX node's axis order, where the two differ.
  Ints source_axes;
  std::vector<Block> blocks;

  // Set by emit().
  Values outputs;
  OriginId origin = 0;
  bool dead = false;

  bool is(const Contract& other) const { return primitive == &other; }
  // One of the kernel's own inputs, as in `node.in(kGather.indices)`; empty if it is left out.
  Value in(size_t input) const {
    return input + static_cast<size_t>(program_inputs) < inputs.size() ? inputs[input] : Value();
  }
};

// The node that computes `value`, if it is of this primitive.
Node* produced_by(Value value, const Contract& primitive);

struct ResultType {
  Type type;
  Dims dims;
  bool ranked = true;
  std::vector<Dims> alternatives = {};
};

// Adds a node to the end of the current block, and returns its outputs.
//
// `results` must have the right types and ranks, but any dimension may be unknown_dim(). When all input shapes are
// known, the kernel's own `prepare` checks the node and supplies exact dimensions. A node of constants is folded by the
// kernel, unless that would grow the file, and a repeat of an earlier node gives that node's outputs.
Values emit(Node node, const std::vector<ResultType>& results);
Value emit(Node node, Type type, Dims dims);

Value constant(const Array& array);
template <class T>
Value constant(Ints dims, const std::vector<T>& values) {
  return constant(Array::of(std::move(dims), values));
}
// An int64 vector.
Value constant(const Ints& values);

// A static value as a plain constant, whatever its size.
Value folded(Value value);

}  // namespace mote::convert
