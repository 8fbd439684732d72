#include <algorithm>
#include <array>

#include "converter/graph/evaluate.h"
#include "converter/graph/storage.h"
#include "runtime/core/step.h"

namespace mote::convert {
namespace {

// Folding may grow the file by up to this much a node.
constexpr uint64_t kAlwaysFoldedBytes = 1024;

template <class T>
void append_bytes(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Equal for nodes that compute the same.
std::string key_of(const Node& node) {
  std::string key = text_of(node.inputs.size(), " ", node.program_inputs, " ", node.program.size(), " ",
                            node.outputs.size(), " ", node.helpers.size(), " ");
  append_bytes(key, std::array<const void*, 3>{node.primitive, node.kernel, node.widen});
  for (const Value input : node.inputs) append_bytes(key, input);
  for (const Value output : node.outputs) append_bytes(key, output->type);
  for (const Operation& operation : node.program) {
    append_bytes(key, operation.slot);
    append_bytes(key, operation.alpha);
    append_bytes(key, operation.beta);
    for (const int operand : operation.operands) append_bytes(key, operand);
  }
  for (const SlotInfo* helper : node.helpers) append_bytes(key, helper);
  return key.append(node.params.begin(), node.params.end());
}

uint64_t bytes_of(const std::vector<ResultType>& results) {
  uint64_t bytes = 0;
  for (const ResultType& result : results)
    bytes += static_cast<uint64_t>(dim_product(result.dims)) * size_of(result.type);
  return bytes;
}

bool is_worth_folding(const Node& node, const std::vector<ResultType>& results) {
  uint64_t before = 0;
  for (auto input = node.inputs.begin(); input != node.inputs.end(); ++input) {
    if (!*input || std::find(node.inputs.begin(), input, *input) != input) continue;
    if (!input->is_constant()) return false;
    before += (*input)->bytes->size();
  }
  return !node.primitive->runs_at_load && bytes_of(results) <= std::max(before, kAlwaysFoldedBytes);
}

Values fold(const Node& node, const std::vector<Type>& types) {
  std::vector<Array> inputs;
  std::string name;
  for (const Value input : node.inputs) {
    inputs.push_back(input ? input.array() : Array{});
    if (input && name.empty()) name = input->name;
  }
  Values outputs;
  for (const Array& result : evaluate(node, inputs, types)) {
    outputs.push_back(constant(result));
    if (outputs.back()->name.empty()) outputs.back()->name = name;
  }
  return outputs;
}

// Each branch that reads some weights rearranges them in the same way, and only the first need do the work.
Values fold_once(const Node& node, const std::vector<ResultType>& results, const std::vector<Type>& types) {
  if (results.size() != 1 || bytes_of(results) <= kAlwaysFoldedBytes) return fold(node, types);
  Node bare = node;
  bare.inputs.clear();
  std::string key = key_of(bare) + text_of(types[0]);
  for (const Value input : node.inputs) {
    key += input ? text_of(input.type(), input.dims()) : "none";
    if (input) append_bytes(key, input->bytes.get());
  }
  WeightPool& weights = Graph::active().storage().weights;
  if (const std::shared_ptr<const Bytes> earlier = weights.recall(key)) {
    const Value result = constant({types[0], results[0].dims, earlier, {}});
    result->name = node.inputs[0] ? node.inputs[0]->name : "";
    return {result};
  }
  Values outputs = fold(node, types);
  weights.remember(key, node.inputs, outputs[0]);
  return outputs;
}

}  // namespace

Node* Graph::Storage::find_equal(Node& node) {
  if (node.primitive->is_random || !node.blocks.empty()) return nullptr;
  std::string key = key_of(node);
  Node*& earlier = earlier_nodes[key];
  if (earlier != nullptr && !earlier->dead) return earlier;
  earlier = &node;
  earlier_keys.push_back(std::move(key));
  return nullptr;
}

Values emit(Node node, const std::vector<ResultType>& results) {
  Graph& graph = Graph::active();
  Graph::Storage& storage = graph.storage();
  const bool has_kernel = node.kernel != nullptr;
  if (has_kernel && node.inputs.size() > kMaxOperands) unsupported("a step has more than ", kMaxOperands, " inputs");
  bool is_static = has_kernel && !node.primitive->is_random;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    Value& input = node.inputs[index];
    if (!input) continue;
    if (has_kernel && input.is_static() && node.primitive->shape_depends_on(index)) input = folded(input);
    is_static &= input.is_static();
  }

  std::vector<ResultType> exact = results;
  if (has_kernel && has_known_shapes(node)) {
    std::vector<Type> types;
    types.reserve(results.size());
    for (const ResultType& result : results) types.push_back(result.type);
    uint64_t multiply_adds = 0;
    const std::vector<Ints> shapes = output_shapes(node, types, &multiply_adds);
    for (size_t index = 0; index < shapes.size(); ++index) exact[index] = {types[index], shapes[index]};
    const bool folds = is_static && is_worth_folding(node, exact);
    is_static = is_static && storage.budget.admit(node, bytes_of(exact), multiply_adds, folds);
    if (is_static && folds) return fold_once(node, exact, types);
  }

  Node& added = storage.nodes.emplace_back(std::move(node));
  added.origin = graph.origin;
  added.dead = false;
  added.outputs.clear();
  for (const ResultType& result : exact) {
    added.outputs.push_back(storage.new_value(result));
    added.outputs.back()->producer = &added;
    added.outputs.back()->is_static = is_static;
  }
  if (is_static) storage.budget.defer(added);
  if (const Node* equal = storage.find_equal(added)) return equal->outputs;
  for (const Value input : added.inputs) {
    if (input) ++input->uses;
  }
  storage.current->nodes.push_back(&added);
  storage.block_of[&added] = storage.current;
  return added.outputs;
}

Value emit(Node node, Type type, Dims dims) { return emit(std::move(node), {ResultType{type, std::move(dims)}})[0]; }

}  // namespace mote::convert
