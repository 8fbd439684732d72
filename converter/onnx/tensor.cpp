#include "converter/onnx/tensor.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "converter/onnx/identify.h"
#include "converter/onnx/limits.h"
#include "onnx/onnx-ml.pb.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

bool is_float6(Type type) { return type == Type::kFloat6E2M3 || type == Type::kFloat6E3M2; }

// The width of a type that ONNX packs as a stream of bits, or 0.
unsigned packed_bits(Type type) {
  if (is_float6(type)) return 6;
  if (type == Type::kInt4 || type == Type::kUInt4 || type == Type::kFloat4E2M1) return 4;
  return type == Type::kInt2 || type == Type::kUInt2 ? 2 : 0;
}

size_t checked_count(const Ints& dims, Type type, const std::string& what) {
  if (dims.size() > kMaxRank) over_limit(what, " has rank ", dims.size(), ", and the limit is ", kMaxRank);
  const uint64_t most = kMaxTensorBytes / std::max<size_t>(size_of(type), 1);
  uint64_t product = 1;
  for (const int64_t dim : dims) {
    if (dim < 0) invalid(what, " has a negative dimension: ", dims);
    if (static_cast<uint64_t>(dim) > most / product) {
      over_limit(what, " has the shape ", dims, ", and the limit for a tensor is ", kMaxTensorBytes, " bytes");
    }
    if (dim != 0) product *= static_cast<uint64_t>(dim);
  }
  return std::find(dims.begin(), dims.end(), 0) == dims.end() ? static_cast<size_t>(product) : 0;
}

template <class Stored, class Field>
Bytes bytes_as(const Field& values) {
  Bytes bytes(static_cast<size_t>(values.size()) * sizeof(Stored));
  uint8_t* next = bytes.data();
  for (const auto value : values) {
    const auto stored = static_cast<Stored>(value);
    std::memcpy(next, &stored, sizeof stored);
    next += sizeof stored;
  }
  return bytes;
}

// The typed field that holds this type, laid out as raw_data would be.
Bytes listed_bytes(const onnx::TensorProto& tensor, Type type) {
  if (type == Type::kFloat32) return bytes_as<float>(tensor.float_data());
  if (type == Type::kFloat64) return bytes_as<double>(tensor.double_data());
  if (type == Type::kInt64) return bytes_as<int64_t>(tensor.int64_data());
  if (type == Type::kUInt64) return bytes_as<uint64_t>(tensor.uint64_data());
  if (type == Type::kUInt32) return bytes_as<uint32_t>(tensor.uint64_data());
  if (type == Type::kInt32) return bytes_as<int32_t>(tensor.int32_data());
  if (type == Type::kBool) return bytes_as<bool>(tensor.int32_data());
  return size_of(type) == 2 ? bytes_as<uint16_t>(tensor.int32_data()) : bytes_as<uint8_t>(tensor.int32_data());
}

Bytes unpack(const Bytes& packed, Type type, size_t count) {
  const unsigned bits = packed_bits(type);
  const unsigned sign = type == Type::kInt4 || type == Type::kInt2 ? 1u << (bits - 1) : 0;
  Bytes bytes(count);
  for (size_t i = 0; i < count; ++i) {
    const uint64_t start = uint64_t{i} * bits;
    const unsigned two_bytes = packed[start / 8] | packed[(start + bits - 1) / 8] << 8;
    const unsigned field = (two_bytes >> (start % 8)) & ((1u << bits) - 1);
    bytes[i] = static_cast<uint8_t>((field ^ sign) - sign);
  }
  return bytes;
}

// With forward slashes and no "." or ".." parts; nothing when the path leaves the model's folder.
std::optional<std::string> path_inside_folder(std::string path) {
  std::replace(path.begin(), path.end(), '\\', '/');
  const bool has_drive = path.size() > 1 && path[1] == ':';
  if (path.starts_with('/') || has_drive || path.find("://") != std::string::npos) return std::nullopt;
  if (path.find('\0') != std::string::npos) return std::nullopt;
  std::string clean;
  for (size_t begin = 0, end = 0; begin < path.size(); begin = end + 1) {
    end = std::min(path.find('/', begin), path.size());
    const std::string part = path.substr(begin, end - begin);
    if (part == "..") {
      if (clean.empty()) return std::nullopt;
      clean.erase(clean.rfind('/'));
    } else if (!part.empty() && part != ".") {
      clean += "/" + part;
    }
  }
  if (clean.empty()) return std::nullopt;
  return clean.substr(1);
}

uint64_t read_size(const onnx::StringStringEntryProto& entry, const std::string& what) {
  const std::string& text = entry.value();
  uint64_t size = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (status != std::errc() || end != text.data() + text.size()) {
    invalid(what, " has the external data ", entry.key(), " \"", text, "\", which is not a number of bytes");
  }
  return size;
}

// Sparse indices are either positions in the flattened tensor, or rows of coordinates.
Ints flat_positions(const Array& indices, size_t values, const Ints& dims, size_t count, const std::string& what) {
  const auto rows = static_cast<int64_t>(values);
  const bool flat = indices.dims == Ints{rows};
  if (!is_integer(indices.type) || (!flat && indices.dims != Ints{rows, static_cast<int64_t>(dims.size())})) {
    invalid(what, " has ", values, " values but indices of ", indices.type, " ", indices.dims);
  }
  const Ints bounds = flat ? Ints{static_cast<int64_t>(count)} : dims;
  const Ints coordinates = indices.to_ints();
  Ints positions(values);
  for (size_t i = 0; i < coordinates.size(); ++i) {
    const int64_t bound = bounds[i % bounds.size()];
    if (coordinates[i] < 0 || coordinates[i] >= bound) {
      invalid(what, " has the index ", coordinates[i], ", which is outside its shape ", dims);
    }
    int64_t& position = positions[i / bounds.size()];
    position = position * bound + coordinates[i];
  }
  return positions;
}

}  // namespace

Type read_element_type(int32_t number, const std::string& what) {
  if (number == onnx::TensorProto::COMPLEX64 || number == onnx::TensorProto::COMPLEX128) {
    unsupported(what, " holds complex numbers, which mote does not support");
  }
  if (number < 0 || number > static_cast<int32_t>(kLastType)) {
    unsupported(what, " has the element type number ", number, ", which this version of mote does not know");
  }
  return static_cast<Type>(number);
}

void check_external_total(const onnx::GraphProto& graph) {
  uint64_t total = 0;
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) continue;
    const std::string what = text_of("initializer \"", tensor.name(), "\"");
    const Type type = read_element_type(tensor.data_type(), what);
    const uint64_t count = checked_count({tensor.dims().begin(), tensor.dims().end()}, type, what);
    total += packed_bits(type) != 0 ? count * packed_bits(type) / 8 : count * size_of(type);
  }
  if (total > kMaxWeightBytes) refuse_weights(total);
}

Bytes TensorReader::external_bytes(const onnx::TensorProto& tensor, uint64_t wanted, const std::string& what) {
  std::string location;
  uint64_t offset = 0;
  uint64_t length = 0;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = read_size(entry, what);
    if (entry.key() == "length") length = read_size(entry, what);
  }
  if (location.empty()) invalid(what, " has external data but no location for it");
  const std::optional<std::string> path = path_inside_folder(location);
  if (!path) invalid(what, " has its data in \"", location, "\", which is outside the model's folder");
  if (length != 0 && length != wanted) invalid(what, " needs ", wanted, " bytes but its external data has ", length);
  if ((external_total_ += wanted) > kMaxWeightBytes) refuse_weights(external_total_);

  std::optional<InputFile>& file = files_[*path];
  if (!file) {
    if (external_data_) file = external_data_(*path);
    if (!file) invalid(what, " has its data in the external file \"", *path, "\", which is missing");
    const Bytes head = file->part(0, kIdentifyingBytes);
    if (is_git_lfs_pointer(head)) invalid("the external file \"", *path, "\" is ", *describe_foreign_file(head));
  }
  if (offset > file->size || wanted > file->size - offset) {
    invalid(what, " needs ", wanted, " bytes at offset ", offset, " of \"", *path, "\", which has only ", file->size,
            ": that file is cut off, or belongs to another model");
  }
  return file->part(offset, wanted);
}

Array TensorReader::read(onnx::TensorProto& tensor, const std::string& what) {
  const Type type = read_element_type(tensor.data_type(), what);
  if (type == Type::kUndefined) invalid(what, " has no element type");
  if (tensor.has_segment()) unsupported(what, " is stored in segments, which mote does not support");
  Ints dims(tensor.dims().begin(), tensor.dims().end());
  const size_t count = checked_count(dims, type, what);

  if (type == Type::kString) {
    if (static_cast<size_t>(tensor.string_data_size()) != count) {
      invalid(what, " has the shape ", dims, " but ", tensor.string_data_size(), " strings");
    }
    return {.type = type, .dims = dims, .strings = {tensor.string_data().begin(), tensor.string_data().end()}};
  }

  // int32_data holds float6 one element an entry, though it holds narrower types a byte an entry.
  const bool is_packed = packed_bits(type) != 0 && !(is_float6(type) && tensor.int32_data_size() != 0);
  const uint64_t wanted = is_packed ? (uint64_t{count} * packed_bits(type) + 7) / 8 : count * size_of(type);
  Bytes bytes;
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    bytes = external_bytes(tensor, wanted, what);
  } else if (!tensor.raw_data().empty()) {
    const std::unique_ptr<const std::string> raw(tensor.release_raw_data());
    const auto* first = reinterpret_cast<const uint8_t*>(raw->data());
    bytes.assign(first, first + raw->size());
  } else {
    bytes = listed_bytes(tensor, type);
    google::protobuf::RepeatedField<float>().Swap(tensor.mutable_float_data());
  }
  if (bytes.size() != wanted) {
    invalid(what, " is ", type, " ", dims, ", which takes ", wanted, " bytes, but its data has ", bytes.size());
  }
  if (is_packed) bytes = unpack(bytes, type, count);
  if (type == Type::kBool) {
    for (uint8_t& byte : bytes) byte = byte != 0;
  }
  return Array::of_bytes(type, std::move(dims), std::move(bytes));
}

Array TensorReader::read(onnx::SparseTensorProto& tensor, const std::string& what) {
  const Array values = read(*tensor.mutable_values(), what);
  if (values.type == Type::kString) unsupported(what, " is a sparse tensor of strings, which mote does not support");
  Ints dims(tensor.dims().begin(), tensor.dims().end());
  const size_t count = checked_count(dims, values.type, what);
  const size_t width = size_of(values.type);
  if ((sparse_total_ += count * width) > kMaxSparseBytes) {
    over_limit(what, " takes the sparse tensors past the limit of ", kMaxSparseBytes, " bytes when dense");
  }

  Bytes bytes(count * width);
  if (values.count() != 0) {
    const Ints positions = flat_positions(read(*tensor.mutable_indices(), what), values.count(), dims, count, what);
    for (size_t i = 0; i < positions.size(); ++i) {
      std::memcpy(&bytes[static_cast<size_t>(positions[i]) * width], &(*values.bytes)[i * width], width);
    }
  }
  return Array::of_bytes(values.type, std::move(dims), std::move(bytes));
}

}  // namespace mote::convert
