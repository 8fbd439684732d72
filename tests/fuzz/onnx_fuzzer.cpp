// The ONNX reader and the whole converter, and then the file that it writes. Most mutations keep the protobuf valid.
#include <cstring>

#include "converter/convert.h"
#include "onnx/onnx-ml.pb.h"
#include "tests/fuzz/dice.h"
#include "tests/fuzz/exercise.h"

namespace mote::fuzz {
namespace {

template <class T>
void change_field(google::protobuf::RepeatedField<T>& field, Dice& dice) {
  std::vector<T> list(field.begin(), field.end());
  dice.change(list);
  field.Assign(list.begin(), list.end());
}

int32_t any_element_type(Dice& dice) { return static_cast<int32_t>(dice.below(onnx::TensorProto::DataType_ARRAYSIZE)); }

void mutate_tensor(onnx::TensorProto& tensor, Dice& dice) {
  std::string& raw = *tensor.mutable_raw_data();
  if (dice.one_in(2)) {
    if (tensor.int64_data_size() != 0) return dice.nudge(*dice.pick(*tensor.mutable_int64_data()));
    if (tensor.data_type() == onnx::TensorProto::INT64) return dice.nudge_stored<int64_t>(raw.data(), raw.size());
    if (tensor.data_type() == onnx::TensorProto::FLOAT) return dice.nudge_stored<float>(raw.data(), raw.size());
    return dice.nudge_stored<int32_t>(raw.data(), raw.size());
  }
  dice.one_in(4) ? tensor.set_data_type(any_element_type(dice)) : change_field(*tensor.mutable_dims(), dice);
  // The reader refuses data that does not fit its shape, and then no lowering would see the change.
  double bytes = static_cast<double>(size_of(static_cast<Type>(tensor.data_type())));
  for (const int64_t dim : tensor.dims()) bytes *= static_cast<double>(dim);
  if (bytes >= 0 && bytes < 8192) raw.resize(static_cast<size_t>(bytes));
}

void mutate_port(onnx::ValueInfoProto& port, Dice& dice) {
  auto& type = *port.mutable_type()->mutable_tensor_type();
  auto& dims = *type.mutable_shape()->mutable_dim();
  const size_t way = dims.empty() ? dice.below(3) : dice.below(10);
  if (way == 0) return type.set_elem_type(any_element_type(dice));
  if (way == 1) return type.clear_shape();
  if (way == 2) return dims.Add()->set_dim_value(static_cast<int64_t>(dice.below(4)));
  if (way == 3) return dims.RemoveLast();
  auto& dim = *dice.pick(dims);
  if (way == 4) return dim.set_dim_param("n");
  int64_t size = dim.dim_value();
  dice.nudge(size);
  dim.set_dim_value(size);
}

void mutate_graph(onnx::GraphProto& graph, Dice& dice);

void mutate_attribute(onnx::AttributeProto& attribute, Dice& dice) {
  int64_t integer = attribute.i();
  float real = attribute.f();
  switch (attribute.type()) {
    case onnx::AttributeProto::INT:
      dice.nudge(integer);
      return attribute.set_i(integer);
    case onnx::AttributeProto::FLOAT:
      dice.nudge(real);
      return attribute.set_f(real);
    case onnx::AttributeProto::INTS:
      return change_field(*attribute.mutable_ints(), dice);
    case onnx::AttributeProto::FLOATS:
      return change_field(*attribute.mutable_floats(), dice);
    case onnx::AttributeProto::TENSOR:
      return mutate_tensor(*attribute.mutable_t(), dice);
    case onnx::AttributeProto::GRAPH:
      return mutate_graph(*attribute.mutable_g(), dice);
    default:
      if (attribute.strings_size() != 0) attribute.mutable_strings()->RemoveLast();
  }
}

void mutate_node(onnx::NodeProto& node, const onnx::GraphProto& graph, Dice& dice) {
  std::vector<std::string> names = {""};
  for (const auto& input : graph.input()) names.push_back(input.name());
  for (const auto& initializer : graph.initializer()) names.push_back(initializer.name());
  for (const auto& other : graph.node()) names.insert(names.end(), other.output().begin(), other.output().end());

  const size_t way = dice.below(node.attribute_size() == 0 ? 6 : 16);
  if (way == 0) return node.add_input(*dice.pick(names));
  if (way == 1) return node.add_output(dice.one_in(2) ? "" : "extra");
  if (way == 2) return node.set_op_type(std::string(dice.pick(graph.node())->op_type()));
  if (way == 6) return node.mutable_attribute()->DeleteSubrange(dice.below(node.attribute_size()), 1);
  if (way > 6) return mutate_attribute(*dice.pick(*node.mutable_attribute()), dice);
  if (node.input_size() == 0) return;
  if (way == 3) return node.mutable_input()->RemoveLast();
  *dice.pick(*node.mutable_input()) = *dice.pick(names);
}

void mutate_graph(onnx::GraphProto& graph, Dice& dice) {
  const size_t way = dice.below(8);
  if (way < 2 && graph.initializer_size() != 0) return mutate_tensor(*dice.pick(*graph.mutable_initializer()), dice);
  if (way < 4 && graph.input_size() != 0) return mutate_port(*dice.pick(*graph.mutable_input()), dice);
  if (graph.node_size() != 0) mutate_node(*dice.pick(*graph.mutable_node()), graph, dice);
}

}  // namespace
}  // namespace mote::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  mote::fuzz::Dice dice(seed);
  onnx::ModelProto model;
  if (dice.one_in(6) || !model.ParseFromArray(data, static_cast<int>(size))) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  if (dice.one_in(16) && model.opset_import_size() != 0) {
    dice.pick(*model.mutable_opset_import())->set_version(static_cast<int64_t>(dice.below(28)));
  } else {
    mote::fuzz::mutate_graph(*model.mutable_graph(), dice);
  }
  const std::string file = model.SerializeAsString();
  if (file.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::memcpy(data, file.data(), file.size());
  return file.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace mote::convert;
  Options options;
  options.external_data = [zeros = Bytes(256)](const std::string&) { return file_in_memory(zeros); };
  // The size stands in for the command line, so that the input stays a plain ONNX file.
  if (size % 3 == 0) options.weights = static_cast<WeightFormat>(size / 3 % 5);
  options.for_microcontroller = size % 7 == 0;
  Bytes file;
  try {
    file = convert({data, size}, options).file;
  } catch (const Error&) {
    return 0;
  }
  mote::fuzz::exercise_model(std::move(file));
  return 0;
}
