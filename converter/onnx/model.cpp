#include "converter/onnx/model.h"

#include <algorithm>

#include "converter/onnx/identify.h"
#include "converter/onnx/limits.h"
#include "converter/onnx/ort.h"
#include "converter/onnx/tensor.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "onnx/onnx-ml.pb.h"

namespace mote::convert {
namespace {

using google::protobuf::RepeatedPtrField;
using google::protobuf::io::CodedInputStream;
using Kind = OnnxAttribute::Kind;

// A subgraph is three messages deep. The margin lets a model past kMaxSubgraphDepth parse, and be told so.
constexpr int kMaxMessageDepth = 6 * kMaxSubgraphDepth;
// The last IR version in which a model could leave out its opsets.
constexpr int64_t kIrWithoutOpsets = 2;

std::string quoted(const char* kind, const std::string& name) { return text_of(kind, " \"", name, "\""); }

std::string domain_of(const std::string& spelling) { return spelling == "ai.onnx" ? "" : spelling; }

Opsets read_opsets(const RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const auto& entry : imports) {
    int64_t& version = opsets[domain_of(entry.domain())];
    version = std::max(version, entry.version());
  }
  return opsets;
}

OnnxType read_type(const onnx::TypeProto& outermost, const std::string& what) {
  OnnxType type;
  const onnx::TypeProto* proto = &outermost;
  while (proto->has_sequence_type() || proto->has_optional_type() || proto->has_map_type()) {
    if (proto->has_sequence_type()) {
      type.containers.push_back(Container::kSequence);
      proto = &proto->sequence_type().elem_type();
    } else if (proto->has_optional_type()) {
      type.containers.push_back(Container::kOptional);
      proto = &proto->optional_type().elem_type();
    } else {
      type.containers.push_back(Container::kMap);
      type.key = read_element_type(proto->map_type().key_type(), what);
      proto = &proto->map_type().value_type();
    }
  }
  if (proto->has_sparse_tensor_type()) unsupported(what, " is a sparse tensor, which mote does not support");
  if (proto->has_opaque_type()) unsupported(what, " has an opaque type, which mote does not support");
  type.element = read_element_type(proto->tensor_type().elem_type(), what);
  if (proto->tensor_type().has_shape()) {
    type.shape.emplace();
    for (const auto& dim : proto->tensor_type().shape().dim()) {
      type.shape->push_back({dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : -1, dim.dim_param()});
    }
  }
  return type;
}

std::vector<OnnxPort> read_ports(const RepeatedPtrField<onnx::ValueInfoProto>& infos, const char* kind) {
  std::vector<OnnxPort> ports;
  for (const auto& info : infos) ports.push_back({info.name(), read_type(info.type(), quoted(kind, info.name()))});
  return ports;
}

// The oldest files have no `type` field.
onnx::AttributeProto::AttributeType type_of(const onnx::AttributeProto& proto) {
  if (proto.type() != onnx::AttributeProto::UNDEFINED) return proto.type();
  if (proto.has_i()) return onnx::AttributeProto::INT;
  if (proto.has_f()) return onnx::AttributeProto::FLOAT;
  if (proto.has_s()) return onnx::AttributeProto::STRING;
  if (proto.has_t()) return onnx::AttributeProto::TENSOR;
  if (proto.has_g()) return onnx::AttributeProto::GRAPH;
  if (proto.ints_size() != 0) return onnx::AttributeProto::INTS;
  if (proto.floats_size() != 0) return onnx::AttributeProto::FLOATS;
  return proto.strings_size() != 0 ? onnx::AttributeProto::STRINGS : onnx::AttributeProto::UNDEFINED;
}

class ModelReader {
 public:
  explicit ModelReader(const ExternalData& external_data) : tensors_(external_data) {}

  OnnxGraph read_graph(onnx::GraphProto& proto) {
    if (depth_++ > kMaxSubgraphDepth) over_limit("subgraphs are nested deeper than the limit of ", kMaxSubgraphDepth);
    OnnxGraph graph{.name = proto.name(), .nodes = read_nodes(*proto.mutable_node())};
    for (auto& tensor : *proto.mutable_initializer()) {
      graph.initializers.emplace_back(tensor.name(), tensors_.read(tensor, quoted("initializer", tensor.name())));
    }
    for (auto& tensor : *proto.mutable_sparse_initializer()) {
      const std::string name = tensor.values().name();
      graph.initializers.emplace_back(name, tensors_.read(tensor, quoted("initializer", name)));
    }
    graph.inputs = read_ports(proto.input(), "input");
    graph.outputs = read_ports(proto.output(), "output");
    --depth_;
    return graph;
  }

  OnnxFunction read_function(onnx::FunctionProto& proto) {
    OnnxFunction function{.domain = domain_of(proto.domain()),
                          .overload = proto.overload(),
                          .opsets = read_opsets(proto.opset_import()),
                          .body = {.name = proto.name(), .nodes = read_nodes(*proto.mutable_node())}};
    for (auto& attribute : *proto.mutable_attribute_proto()) {
      function.defaults.push_back(read_attribute(attribute, quoted("function", proto.name())));
    }
    for (const std::string& name : proto.input()) function.body.inputs.push_back({name, {}});
    for (const std::string& name : proto.output()) function.body.outputs.push_back({name, {}});
    return function;
  }

 private:
  std::vector<OnnxNode> read_nodes(RepeatedPtrField<onnx::NodeProto>& protos) {
    if ((node_total_ += static_cast<uint64_t>(protos.size())) > kMaxFileNodes) {
      over_limit("the model has more nodes than the limit of ", kMaxFileNodes);
    }
    std::vector<OnnxNode> nodes;
    nodes.reserve(static_cast<size_t>(protos.size()));
    for (auto& proto : protos) {
      OnnxNode node{.name = proto.name(),
                    .op = proto.op_type(),
                    .domain = domain_of(proto.domain()),
                    .overload = proto.overload(),
                    .inputs = {proto.input().begin(), proto.input().end()},
                    .outputs = {proto.output().begin(), proto.output().end()}};
      const std::string& label = node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
      for (auto& attribute : *proto.mutable_attribute()) {
        node.attributes.push_back(read_attribute(attribute, text_of(quoted("node", label), " (", node.op, ")")));
      }
      nodes.push_back(std::move(node));
    }
    return nodes;
  }

  OnnxAttribute read_attribute(onnx::AttributeProto& proto, const std::string& owner) {
    const std::string& name = proto.name();
    if (!proto.ref_attr_name().empty()) return {.name = name, .reference = proto.ref_attr_name()};
    const auto what = [&] { return text_of(owner, ": ", quoted("attribute", name)); };
    switch (type_of(proto)) {
      case onnx::AttributeProto::INT:
        return {.name = name, .kind = Kind::kInt, .ints = {proto.i()}};
      case onnx::AttributeProto::FLOAT:
        return {.name = name, .kind = Kind::kFloat, .floats = {proto.f()}};
      case onnx::AttributeProto::STRING:
        return {.name = name, .kind = Kind::kString, .strings = {proto.s()}};
      case onnx::AttributeProto::INTS:
        return {.name = name, .kind = Kind::kInts, .ints = Ints(proto.ints().begin(), proto.ints().end())};
      case onnx::AttributeProto::FLOATS:
        return {.name = name, .kind = Kind::kFloats, .floats = {proto.floats().begin(), proto.floats().end()}};
      case onnx::AttributeProto::STRINGS:
        return {.name = name, .kind = Kind::kStrings, .strings = {proto.strings().begin(), proto.strings().end()}};
      case onnx::AttributeProto::TENSOR:
        return {.name = name, .kind = Kind::kTensor, .tensor = tensors_.read(*proto.mutable_t(), what())};
      case onnx::AttributeProto::SPARSE_TENSOR:
        return {.name = name, .kind = Kind::kTensor, .tensor = tensors_.read(*proto.mutable_sparse_tensor(), what())};
      case onnx::AttributeProto::GRAPH:
        return {
            .name = name, .kind = Kind::kGraph, .graph = std::make_shared<OnnxGraph>(read_graph(*proto.mutable_g()))};
      case onnx::AttributeProto::TYPE_PROTO:
        return {.name = name, .kind = Kind::kType, .type = read_type(proto.tp(), what())};
      default:
        return {.name = name};
    }
  }

  TensorReader tensors_;
  uint64_t node_total_ = 0;
  int depth_ = 0;
};

// How long the file would be if its last top-level field were whole; nothing when it is not cut off inside one.
std::optional<uint64_t> promised_size(std::span<const uint8_t> file) {
  constexpr uint32_t kVarint = 0;
  constexpr uint32_t kLengthDelimited = 2;
  CodedInputStream stream(file.data(), static_cast<int>(file.size()));
  uint64_t value = 0;
  while (const uint32_t tag = stream.ReadTag()) {
    if ((tag & 7) != kVarint && (tag & 7) != kLengthDelimited) break;
    if (!stream.ReadVarint64(&value)) return file.size() + 1;
    if ((tag & 7) == kVarint) continue;
    if (value > kMaxFileBytes) break;
    const uint64_t end = static_cast<uint64_t>(stream.CurrentPosition()) + value;
    if (end > file.size()) return end;
    stream.Skip(static_cast<int>(value));
  }
  return std::nullopt;
}

[[noreturn]] void refuse_file(std::span<const uint8_t> file, bool parsed) {
  constexpr uint8_t kIrVersionTag = 0x08;
  if (const auto kind = describe_foreign_file(file)) invalid("not an ONNX model: the file is ", *kind);
  if (file[0] != kIrVersionTag) invalid("not an ONNX model, nor any other kind of file that mote knows");
  if (parsed) invalid("not an ONNX model: the file has no graph, so it is cut off or is some other protobuf message");
  if (const auto size = promised_size(file)) {
    invalid("the ONNX file is cut off (truncated): it has ", file.size(), " bytes of at least ", *size,
            ". Download or copy it again");
  }
  invalid("the ONNX file is damaged, or its subgraphs are nested far deeper than the limit of ", kMaxSubgraphDepth);
}

class FileStream : public google::protobuf::io::CopyingInputStream {
 public:
  explicit FileStream(const InputFile& file) : file_(file) {}

  int Read(void* buffer, int size) override {
    const auto count = static_cast<size_t>(std::min<uint64_t>(static_cast<uint64_t>(size), file_.size - position_));
    file_.read(position_, {static_cast<uint8_t*>(buffer), count});
    position_ += count;
    return static_cast<int>(count);
  }

 private:
  const InputFile& file_;
  uint64_t position_ = 0;
};

void parse_onnx(const InputFile& file, onnx::ModelProto& proto) {
  constexpr uint64_t kBlockBytes = 1 << 20;
  FileStream source(file);
  google::protobuf::io::CopyingInputStreamAdaptor blocks(&source,
                                                         static_cast<int>(std::min(file.size + 1, kBlockBytes)));
  CodedInputStream stream(&blocks);
  stream.SetRecursionLimit(kMaxMessageDepth);
  const bool parsed = proto.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage();
  if (!parsed || !proto.has_graph()) refuse_file(file.part(0, file.size), parsed);
}

}  // namespace

Bytes InputFile::part(uint64_t offset, uint64_t count) const {
  Bytes bytes(static_cast<size_t>(std::min(count, size - offset)));
  read(offset, bytes);
  return bytes;
}

InputFile file_in_memory(std::span<const uint8_t> bytes) {
  return {bytes.size(), [bytes](uint64_t offset, std::span<uint8_t> into) {
            std::ranges::copy(bytes.subspan(static_cast<size_t>(offset), into.size()), into.begin());
          }};
}

OnnxModel read_onnx(const InputFile& file, const ExternalData& external_data) {
  if (file.size > kMaxFileBytes) {
    over_limit("the file has ", file.size, " bytes, and the limit is ", kMaxFileBytes, ": use external data");
  }
  if (file.size > kMaxWeightBytes) refuse_weights(file.size);
  onnx::ModelProto proto;
  if (is_ort_file(file.part(0, kIdentifyingBytes))) {
    translate_ort(file.part(0, file.size), proto);
  } else {
    parse_onnx(file, proto);
  }
  check_external_total(proto.graph());

  OnnxModel model{.ir_version = proto.ir_version(), .opsets = read_opsets(proto.opset_import())};
  if (model.opsets.empty()) {
    if (model.ir_version > kIrWithoutOpsets)
      invalid("the model names no opset, so the file may be cut off (truncated)");
    model.opsets[""] = 1;
  }
  ModelReader reader(external_data);
  model.graph = reader.read_graph(*proto.mutable_graph());
  for (auto& function : *proto.mutable_functions()) model.functions.push_back(reader.read_function(function));
  for (const auto& entry : proto.metadata_props()) model.metadata.emplace_back(entry.key(), entry.value());
  return model;
}

}  // namespace mote::convert
