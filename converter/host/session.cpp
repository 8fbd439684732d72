#include "converter/host/session.h"

#include <algorithm>
#include <cstring>
#include <new>

namespace mote::convert {
namespace {

ErrorCode code_of(mote_status status) {
  switch (status) {
    case MOTE_NEWER_FORMAT:
    case MOTE_MISSING_KERNEL:
      return ErrorCode::kUnsupported;
    case MOTE_INVALID_INPUT:
      return ErrorCode::kInvalidInput;
    case MOTE_RUN_FAILED:
      return ErrorCode::kRunFailed;
    case MOTE_LIMIT_EXCEEDED:
      return ErrorCode::kLimitExceeded;
    default:
      return ErrorCode::kInvalidModel;
  }
}

}  // namespace

RuntimeFailure::RuntimeFailure(mote_status given, const char* message)
    : Error(code_of(given), message), status(given) {}

Session::Session(Bytes file, const mote_options* options, size_t max_memory)
    : file_(std::move(file)), max_memory_(max_memory) {
  // What the converter measures then comes out the same on every machine.
  static constexpr mote_options kDefaults = {.size = sizeof(mote_options), .deterministic = true};
  if (options == nullptr) options = &kDefaults;
  mote_error error{};
  mote_status status = mote_load(file_.data(), file_.size(), options, nullptr, 0, &model_, &error);
  if (status == MOTE_NEED_MEMORY) {
    const size_t bytes = error.needed_bytes;
    status = mote_load(file_.data(), file_.size(), options, take_memory(bytes), bytes, &model_, &error);
  }
  if (status != MOTE_OK) throw RuntimeFailure(status, error.message);
}

uint8_t* Session::take_memory(size_t bytes) {
  if (bytes > max_memory_ - lent_) {
    throw Error(ErrorCode::kLimitExceeded, text_of("the model needs more than the limit of ", max_memory_, " bytes"));
  }
  std::unique_ptr<uint8_t[]> region(new (std::nothrow) uint8_t[bytes]);
  if (!region) throw Error(ErrorCode::kLimitExceeded, text_of("out of memory: the model needs ", bytes, " more bytes"));
  lent_ += bytes;
  return regions_.emplace_back(std::move(region)).get();
}

bool Session::must_repeat(mote_status status, const mote_error& error) {
  if (status == MOTE_OK || status == MOTE_PAUSED) return false;
  if (status != MOTE_NEED_MEMORY) throw RuntimeFailure(status, error.message);
  // Regions grow with the total, so that a model with many small tensors needs few.
  const size_t bytes = std::max(error.needed_bytes, std::min(lent_ / 4, max_memory_ - lent_));
  mote_add_memory(model_, take_memory(bytes), bytes);
  return true;
}

void Session::set_input(uint32_t index, const Parts& parts) {
  mote_port port{};
  if (!mote_input_port(model_, index, &port))
    throw Error(ErrorCode::kInvalidInput, text_of("there is no input ", index));
  const auto refuse = [&](const std::string& cause) {
    throw Error(ErrorCode::kInvalidInput, text_of("input \"", port.name, "\" ", cause));
  };
  if (parts.empty()) return;
  if (parts.size() != port.part_count)
    refuse(text_of("is given as ", parts.size(), " tensors but takes ", port.part_count));
  for (uint32_t part = 0; part < port.part_count; ++part) {
    const Array& array = parts[part];
    const std::vector<int32_t> dims(array.dims.begin(), array.dims.end());
    if (!std::equal(dims.begin(), dims.end(), array.dims.begin()))
      refuse(text_of("has too large a shape, ", array.dims));
    mote_tensor tensor{};
    mote_error error{};
    const auto rank = static_cast<int32_t>(dims.size());
    while (must_repeat(mote_set_input(model_, index, part, rank, dims.data(), &tensor, &error), error)) continue;
    const auto expected = static_cast<Type>(tensor.type);
    if (array.type != expected) refuse(text_of("has type ", array.type, " but the model expects ", expected));
    if (array.bytes->size() != tensor.bytes) refuse(text_of("does not have the elements of its shape, ", array.dims));
    if (tensor.bytes != 0) std::memcpy(tensor.data, array.bytes->data(), tensor.bytes);
  }
}

bool Session::advance(uint32_t steps) {
  mote_error error{};
  mote_status status = MOTE_OK;
  while (must_repeat(status = mote_step(model_, steps, &error), error)) continue;
  return status == MOTE_OK;
}

Session::Parts Session::output(uint32_t index) {
  Parts parts;
  mote_tensor tensor{};
  mote_port port{};
  mote_output_port(model_, index, &port);
  for (uint32_t part = 0; part < port.part_count; ++part) {
    mote_error error{};
    while (must_repeat(mote_read_output(model_, index, part, &tensor, &error), error)) continue;
    const auto* first = static_cast<const uint8_t*>(tensor.data);
    parts.push_back(Array::of_bytes(static_cast<Type>(tensor.type), Ints(tensor.dims, tensor.dims + tensor.rank),
                                    Bytes(first, first + tensor.bytes)));
  }
  return parts;
}

std::vector<Session::Parts> Session::run(const std::vector<Parts>& inputs) {
  for (uint32_t index = 0; index < inputs.size(); ++index) set_input(index, inputs[index]);
  while (!advance()) continue;
  std::vector<Parts> outputs;
  outputs.reserve(mote_output_count(model_));
  for (uint32_t index = 0; index < mote_output_count(model_); ++index) outputs.push_back(output(index));
  return outputs;
}

}  // namespace mote::convert
