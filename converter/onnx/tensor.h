// From protobuf's tensors to arrays. Only this folder includes it.
#pragma once

#include "converter/onnx/model.h"

namespace onnx {
class GraphProto;
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace mote::convert {

// Throws for a number that is not a type mote has. `what` names the thing that has it.
Type read_element_type(int32_t number, const std::string& what);

// Throws, before any is read, if the external data of the graph's initializers is past the limit.
void check_external_total(const onnx::GraphProto& graph);

// Reads the tensors of one file. `what` names the tensor in messages.
class TensorReader {
 public:
  explicit TensorReader(ExternalData external_data = nullptr) : external_data_(std::move(external_data)) {}

  // These free the message's own copy of the elements, so that a model's weights are not held twice.
  Array read(onnx::TensorProto& tensor, const std::string& what);
  Array read(onnx::SparseTensorProto& tensor, const std::string& what);

 private:
  Bytes external_bytes(const onnx::TensorProto& tensor, uint64_t wanted, const std::string& what);

  ExternalData external_data_;
  std::map<std::string, std::optional<InputFile>> files_;
  uint64_t external_total_ = 0;
  uint64_t sparse_total_ = 0;
};

}  // namespace mote::convert
