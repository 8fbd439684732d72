#include <unordered_map>

#include "converter/graph/evaluate.h"
#include "converter/graph/storage.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

constexpr size_t kShortConstantBytes = 128;

Array array_of_constant(Value value) { return {value.type(), value->dims, value->bytes, {}}; }

// Without recursion, since a chain of static nodes may be long.
Array compute(Value wanted) {
  std::unordered_map<const ValueData*, Array> known;
  for (Values pending = {wanted}; !pending.empty();) {
    if (known.contains(pending.back().operator->())) {
      pending.pop_back();
      continue;
    }
    const Node& node = *pending.back()->producer;
    const size_t waiting = pending.size();
    std::vector<Array> inputs;
    for (const Value input : node.inputs) {
      if (!input || input.is_constant()) {
        inputs.push_back(input ? array_of_constant(input) : Array{});
      } else if (const auto found = known.find(input.operator->()); found != known.end()) {
        inputs.push_back(found->second);
      } else {
        pending.push_back(input);
      }
    }
    if (pending.size() != waiting) continue;
    std::vector<Type> types;
    types.reserve(node.outputs.size());
    for (const Value output : node.outputs) types.push_back(output.type());
    const std::vector<Array> results = evaluate(node, inputs, types);
    for (size_t index = 0; index < results.size(); ++index) known[node.outputs[index].operator->()] = results[index];
  }
  return known[wanted.operator->()];
}

}  // namespace

ValueData* Value::operator->() const {
  if (data_ == nullptr) invalid("a required input is missing");
  return data_;
}

const Dims& Value::dims() const {
  if (!(*this)->ranked) throw UnknownRank(*this);
  return data_->dims;
}

int64_t Value::axis(int64_t axis) const {
  if (axis < -rank() || axis >= rank()) invalid("axis ", axis, " is out of range for shape ", describe(dims()));
  return axis < 0 ? axis + rank() : axis;
}

Array Value::array() const {
  if (is_constant()) return array_of_constant(*this);
  if (!is_static()) unsupported("an operand must be a constant, but is computed at run time");
  return compute(*this);
}

std::optional<double> Value::scalar() const {
  if (!is_constant() || data_->bytes->size() != size_of(type())) return std::nullopt;
  return array().to_reals()[0];
}

Value Graph::Storage::new_value(const ResultType& type) {
  if (size_of(type.type) == 0) unsupported("a tensor of ", type.type, " cannot be used here");
  if (type.dims.size() > kMaxRank) unsupported("rank ", type.dims.size(), " is beyond the limit of ", kMaxRank);
  ValueData& value = values.emplace_back();
  value.type = type.type;
  value.ranked = type.ranked;
  value.dims = type.dims;
  value.alternatives = type.alternatives;
  Shape known;
  for (Dim& dim : value.dims) {
    // A negative size is left for the kernel to refuse.
    if (!is_known(dim) && !is_symbol(dim)) dim = unknown_dim();
    known.push(is_known(dim) ? dim : 1);
  }
  if (!known.fits(type.type)) {
    throw Error(ErrorCode::kLimitExceeded,
                text_of("shape ", describe(type.dims), " is beyond the limit of 2 GiB a tensor"));
  }
  return Value(&value);
}

Value constant(const Array& array) {
  Graph::Storage& storage = Graph::active().storage();
  const auto make = [&] {
    const Value value = storage.new_value({array.type, array.dims});
    if (!all_known(array.dims) || array.bytes->size() != array.count() * size_of(array.type)) {
      invalid("a constant does not have the elements of its shape, ", array.dims);
    }
    value->bytes = array.bytes;
    value->is_static = true;
    storage.weights.add(value);
    return value;
  };
  if (!array.bytes || array.bytes->size() > kShortConstantBytes) return make();
  std::string key = text_of(array.type, array.dims);
  key.append(array.bytes->begin(), array.bytes->end());
  Value& shared = storage.short_constants[key];
  if (!shared) shared = make();
  return shared;
}

Value constant(const Ints& values) { return constant({static_cast<int64_t>(values.size())}, values); }

Value folded(Value value) { return value.is_constant() ? value : constant(value.array()); }

Node* produced_by(Value value, const Contract& primitive) {
  return value && value->producer != nullptr && value->producer->is(primitive) ? value->producer : nullptr;
}

}  // namespace mote::convert
