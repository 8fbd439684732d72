// An ONNX model as plain data, so that nothing outside this folder depends on protobuf.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "converter/host/array.h"

namespace mote::convert {

// The values of fb::Container.
enum class Container : uint8_t { kSequence = 1, kOptional = 2, kMap = 3 };

struct OnnxDim {
  // -1 when not given, or not valid.
  int64_t size = -1;
  std::string name;
};

struct OnnxType {
  // Outermost first; empty for a tensor.
  std::vector<Container> containers;
  // Of the innermost tensor; kUndefined when the file gives no type.
  Type element = Type::kUndefined;
  Type key = Type::kUndefined;
  std::optional<std::vector<OnnxDim>> shape;
};

struct OnnxPort {
  std::string name;
  OnnxType type;
};

struct OnnxGraph;

struct OnnxAttribute {
  enum class Kind : uint8_t { kInt, kFloat, kString, kTensor, kGraph, kType, kInts, kFloats, kStrings, kOther };

  std::string name;
  Kind kind = Kind::kOther;
  // A single int, float or string is a list of one.
  Ints ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  // Sparse tensors are made dense.
  Array tensor;
  std::shared_ptr<const OnnxGraph> graph;
  OnnxType type;
  // In a function's body: the attribute of the call that this one stands for.
  std::string reference;
};

struct OnnxNode {
  std::string name;
  std::string op;
  // Empty for ai.onnx, however the file spells it.
  std::string domain;
  std::string overload;
  // An empty name is an operand left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<OnnxAttribute> attributes;
};

struct OnnxGraph {
  std::string name;
  // In file order, which need not be topological.
  std::vector<OnnxNode> nodes;
  std::vector<std::pair<std::string, Array>> initializers;
  // As listed, including those that are also initializers.
  std::vector<OnnxPort> inputs;
  std::vector<OnnxPort> outputs;
};

// Opset versions by domain.
using Opsets = std::map<std::string, int64_t>;

struct OnnxFunction {
  std::string domain;
  std::string overload;
  Opsets opsets;
  std::vector<OnnxAttribute> defaults;
  // Has the function's name, inputs, outputs and nodes.
  OnnxGraph body;
};

struct OnnxModel {
  int64_t ir_version = 0;
  Opsets opsets;
  OnnxGraph graph;
  std::vector<OnnxFunction> functions;
  std::vector<std::pair<std::string, std::string>> metadata;
};

// A file that is read a part at a time, so that it is never in memory beside the tensors that it holds.
struct InputFile {
  uint64_t size = 0;
  // The part lies within the file.
  std::function<void(uint64_t offset, std::span<uint8_t> into)> read;

  // At most `count` bytes.
  Bytes part(uint64_t offset, uint64_t count) const;
};

// `bytes` must outlive it.
InputFile file_in_memory(std::span<const uint8_t> bytes);

// Finds an external data file, by its path relative to the model. The reader has already refused paths that leave the
// model's folder.
using ExternalData = std::function<std::optional<InputFile>(const std::string& path)>;

// Throws Error. Every tensor that it returns has as many elements as its shape says.
OnnxModel read_onnx(const InputFile& file, const ExternalData& external_data);

}  // namespace mote::convert
