#include "converter/onnx/ort.h"

#include <cstdlib>
#include <cstring>
#include <unordered_map>

#include "converter/onnx/limits.h"
#include "onnx/onnx-ml.pb.h"
#include "ort_generated.h"

namespace mote::convert {
namespace {

// The newest that onnxruntime writes. Versions so far have differed only in parts that mote does not read.
constexpr int kNewestVersion = 6;
// A flatbuffer can point at the same bytes many times, as real files do for names.
constexpr uint64_t kMaxGrowth = 16;

// A vector that the file leaves out is empty.
template <class T, class Visit>
void for_each(const flatbuffers::Vector<T>* list, const Visit& visit) {
  if (list == nullptr) return;
  for (const auto entry : *list) visit(entry);
}

class Translator {
 public:
  explicit Translator(size_t file_size) : allowance_(kMaxGrowth * file_size) {}

  void translate(const ort::Model& from, onnx::ModelProto& to) {
    to.set_ir_version(from.ir_version());
    for_each(from.opsets(), [&](const ort::Opset* opset) {
      auto& added = *to.add_opset_import();
      added.set_domain(bytes(opset->domain()));
      added.set_version(opset->version());
    });
    for_each(from.metadata(), [&](const ort::Property* property) {
      auto& added = *to.add_metadata_props();
      added.set_key(bytes(property->name()));
      added.set_value(bytes(property->text()));
    });
    translate(*from.graph(), *to.mutable_graph());
  }

 private:
  void spend(uint64_t size) {
    if (size > allowance_)
      over_limit("the .ort file repeats its contents to more than ", kMaxGrowth, " times its size");
    allowance_ -= size;
  }

  template <class Byte>
  std::string bytes(const flatbuffers::Vector<Byte>* from) {
    if (from == nullptr) return {};
    spend(uint64_t{from->size()} + sizeof(flatbuffers::uoffset_t));
    return {reinterpret_cast<const char*>(from->Data()), from->size()};
  }

  // By bytes, since the verifier does not promise that 64-bit numbers are aligned.
  template <class T>
  void copy(const flatbuffers::Vector<T>* from, google::protobuf::RepeatedField<T>* to) {
    if (from == nullptr || from->size() == 0) return;
    spend(uint64_t{from->size()} * sizeof(T));
    to->Resize(static_cast<int>(from->size()), 0);
    std::memcpy(to->mutable_data(), from->Data(), from->size() * sizeof(T));
  }

  void copy(const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* from,
            google::protobuf::RepeatedPtrField<std::string>* to) {
    for_each(from, [&](const flatbuffers::String* text) { to->Add(bytes(text)); });
  }

  void translate(const ort::Graph& from, onnx::GraphProto& to) {
    for_each(from.nodes(), [&](const ort::Node* node) { translate(*node, *to.add_node()); });
    for_each(from.initializers(), [&](const ort::Tensor* tensor) { translate(*tensor, *to.add_initializer()); });
    for_each(from.sparse_initializers(), [&](const ort::SparseTensor* tensor) {
      auto& added = *to.add_sparse_initializer();
      translate(*tensor->values(), *added.mutable_values());
      translate(*tensor->indices(), *added.mutable_indices());
      copy(tensor->dims(), added.mutable_dims());
    });
    std::unordered_map<std::string, const ort::TypeInfo*> types;
    for_each(from.values(), [&](const ort::ValueInfo* value) { types[bytes(value->name())] = value->type(); });
    const auto describe = [&](const flatbuffers::String* name, onnx::ValueInfoProto& port) {
      port.set_name(bytes(name));
      translate(types[port.name()], *port.mutable_type());
    };
    for_each(from.inputs(), [&](const flatbuffers::String* name) { describe(name, *to.add_input()); });
    for_each(from.outputs(), [&](const flatbuffers::String* name) { describe(name, *to.add_output()); });
  }

  void translate(const ort::Node& from, onnx::NodeProto& to) {
    to.set_name(bytes(from.name()));
    to.set_domain(bytes(from.domain()));
    to.set_op_type(bytes(from.op()));
    copy(from.inputs(), to.mutable_input());
    copy(from.outputs(), to.mutable_output());
    for_each(from.attributes(), [&](const ort::Attribute* attribute) { translate(*attribute, *to.add_attribute()); });
  }

  void translate(const ort::Attribute& from, onnx::AttributeProto& to) {
    to.set_name(bytes(from.name()));
    if (from.type() <= 0 || !onnx::AttributeProto::AttributeType_IsValid(from.type())) {
      invalid("the .ort file is damaged: attribute \"", to.name(), "\" has the type number ", from.type());
    }
    to.set_type(static_cast<onnx::AttributeProto::AttributeType>(from.type()));
    to.set_f(from.real());
    to.set_i(from.integer());
    to.set_s(bytes(from.text()));
    copy(from.reals(), to.mutable_floats());
    copy(from.integers(), to.mutable_ints());
    copy(from.texts(), to.mutable_strings());
    if (from.tensor() != nullptr) translate(*from.tensor(), *to.mutable_t());
    if (from.graph() != nullptr) translate(*from.graph(), *to.mutable_g());
  }

  void translate(const ort::Tensor& from, onnx::TensorProto& to) {
    to.set_name(bytes(from.name()));
    to.set_data_type(from.type());
    to.set_raw_data(bytes(from.bytes()));
    copy(from.dims(), to.mutable_dims());
    copy(from.strings(), to.mutable_string_data());
  }

  void translate(const ort::TypeInfo* from, onnx::TypeProto& to) {
    if (from == nullptr) return;
    spend(sizeof(flatbuffers::uoffset_t));
    if (const auto* sequence = from->kind_as_SequenceType()) {
      translate(sequence->element(), *to.mutable_sequence_type()->mutable_elem_type());
    } else if (const auto* map = from->kind_as_MapType()) {
      to.mutable_map_type()->set_key_type(map->key());
      translate(map->value(), *to.mutable_map_type()->mutable_value_type());
    } else if (const auto* tensor = from->kind_as_TensorType()) {
      to.mutable_tensor_type()->set_elem_type(tensor->element());
      if (tensor->shape() != nullptr) translate(*tensor->shape(), *to.mutable_tensor_type()->mutable_shape());
    }
  }

  void translate(const ort::Shape& from, onnx::TensorShapeProto& to) {
    for_each(from.dims(), [&](const ort::Dimension* dim) {
      spend(sizeof(flatbuffers::uoffset_t));
      auto& added = *to.add_dim();
      const ort::Extent* extent = dim->extent();
      if (extent == nullptr) return;
      if (extent->kind() == ort::ExtentKind::Number) added.set_dim_value(extent->number());
      if (extent->kind() == ort::ExtentKind::Name) added.set_dim_param(bytes(extent->name()));
    });
  }

  uint64_t allowance_;
};

}  // namespace

bool is_ort_file(std::span<const uint8_t> file) {
  return file.size() >= 8 && ort::FileBufferHasIdentifier(file.data());
}

void translate_ort(std::span<const uint8_t> file, onnx::ModelProto& model) {
  flatbuffers::Verifier::Options limits;
  // A subgraph is three tables deep, and no table is smaller than an offset.
  limits.max_depth = 6 * kMaxSubgraphDepth;
  limits.max_tables = static_cast<flatbuffers::uoffset_t>(file.size() / sizeof(flatbuffers::uoffset_t));
  flatbuffers::Verifier verifier(file.data(), std::min<size_t>(file.size(), kMaxFileBytes - 1), limits);
  if (!ort::VerifyFileBuffer(verifier)) invalid("the .ort file is cut off (truncated) or damaged");
  const ort::File& root = *ort::GetFile(file.data());
  // The first files gave the version of onnxruntime itself, 1.x.
  const auto version = std::strtol(flatbuffers::GetCstring(root.version()), nullptr, 10);
  if (version > kNewestVersion) {
    unsupported("the .ort file has format version ", version, ", but mote knows only up to ", kNewestVersion,
                ": use the .onnx file that it was made from");
  }
  Translator(file.size()).translate(*root.model(), model);
}

}  // namespace mote::convert
