#include "converter/onnx/value.h"

#include "converter/onnx/limits.h"
#include "converter/onnx/tensor.h"
#include "onnx/onnx-data.pb.h"

namespace mote::convert {
namespace {

OnnxValue value_of(onnx::SequenceProto& proto);

OnnxValue value_of(onnx::TensorProto& proto) { return {.tensor = TensorReader().read(proto, "the tensor")}; }

OnnxValue value_of(onnx::MapProto& proto) {
  Array keys = Array::of<int64_t>({proto.keys_size()}, Ints(proto.keys().begin(), proto.keys().end()));
  if (proto.key_type() == onnx::TensorProto::STRING) {
    keys = {.type = Type::kString,
            .dims = {proto.string_keys_size()},
            .strings = {proto.string_keys().begin(), proto.string_keys().end()}};
  }
  const std::vector<OnnxValue> items = value_of(*proto.mutable_values()).items;
  if (items.size() != keys.count()) invalid("the map has ", keys.count(), " keys but ", items.size(), " values");
  Array values{.type = items.empty() ? Type::kFloat32 : items[0].tensor.type, .dims = keys.dims};
  Bytes bytes;
  for (const auto& [container, tensor, nested] : items) {
    if (container || tensor.type != values.type || tensor.count() != 1) {
      unsupported("a map's values must be scalars of one type");
    }
    values.strings.insert(values.strings.end(), tensor.strings.begin(), tensor.strings.end());
    if (tensor.bytes) bytes.insert(bytes.end(), tensor.bytes->begin(), tensor.bytes->end());
  }
  if (values.type != Type::kString) values.bytes = std::make_shared<Bytes>(std::move(bytes));
  return {.container = Container::kMap, .tensor = keys, .items = {{.tensor = values}}};
}

OnnxValue value_of(onnx::OptionalProto& proto) {
  OnnxValue value{.container = Container::kOptional};
  if (proto.has_tensor_value()) {
    value.items.push_back(value_of(*proto.mutable_tensor_value()));
  } else if (proto.has_sequence_value()) {
    value.items.push_back(value_of(*proto.mutable_sequence_value()));
  } else if (proto.has_map_value()) {
    value.items.push_back(value_of(*proto.mutable_map_value()));
  }
  return value;
}

OnnxValue value_of(onnx::SequenceProto& proto) {
  OnnxValue value{.container = Container::kSequence};
  for (auto& item : *proto.mutable_tensor_values()) value.items.push_back(value_of(item));
  for (auto& item : *proto.mutable_sequence_values()) value.items.push_back(value_of(item));
  for (auto& item : *proto.mutable_map_values()) value.items.push_back(value_of(item));
  for (auto& item : *proto.mutable_optional_values()) value.items.push_back(value_of(item));
  return value;
}

template <class Message>
OnnxValue parse(std::span<const uint8_t> file, const char* name) {
  Message message;
  if (file.size() > kMaxFileBytes || !message.ParseFromArray(file.data(), static_cast<int>(file.size()))) {
    invalid("the file is not a whole ONNX ", name);
  }
  return value_of(message);
}

}  // namespace

OnnxValue read_onnx_value(std::span<const uint8_t> file, std::optional<Container> container) {
  if (!container) return parse<onnx::TensorProto>(file, "TensorProto");
  if (container == Container::kSequence) return parse<onnx::SequenceProto>(file, "SequenceProto");
  if (container == Container::kOptional) return parse<onnx::OptionalProto>(file, "OptionalProto");
  return parse<onnx::MapProto>(file, "MapProto");
}

}  // namespace mote::convert
