// From protobuf's tensors to arrays. Only this folder includes it.
#pragma once

#include "converter/onnx/model.h"

namespace onnx {
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace mote::convert {

// Throws for a number that is not a type mote has. `what` names the thing that has it.
Type read_element_type(int32_t number, const std::string& what);

// Reads the tensors of one file, each external file once. `what` names the tensor in messages.
class TensorReader {
 public:
  explicit TensorReader(ExternalData external_data = nullptr) : external_data_(std::move(external_data)) {}

  // These free the message's own copy of the elements, so that a model's weights are not held twice.
  Array read(onnx::TensorProto& tensor, const std::string& what);
  Array read(onnx::SparseTensorProto& tensor, const std::string& what);

 private:
  std::span<const uint8_t> external_bytes(const onnx::TensorProto& tensor, uint64_t wanted, const std::string& what);

  ExternalData external_data_;
  std::map<std::string, std::shared_ptr<const Bytes>> files_;
  uint64_t external_total_ = 0;
  uint64_t sparse_total_ = 0;
};

}  // namespace mote::convert
