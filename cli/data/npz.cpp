// An .npz file is a zip archive of .npy files.
#include <array>
#include <cstring>

#include "cli/command.h"
#include "cli/data/numpy.h"
#include "cli/host/host.h"
#include "runtime/core/tensor.h"

namespace mote::cli {
namespace {

using convert::Array;
using convert::Bytes;
using View = std::span<const uint8_t>;

constexpr uint32_t kFileSignature = 0x04034b50;
constexpr uint32_t kEntrySignature = 0x02014b50;
constexpr uint32_t kEndSignature = 0x06054b50;
constexpr size_t kFileHeaderBytes = 30;
constexpr size_t kEntryBytes = 46;
constexpr size_t kEndBytes = 22;
constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
// DEFLATE cannot shrink anything further, so a larger claim is refused before memory is taken for it.
constexpr uint64_t kMaxDeflateRatio = 1032;

[[noreturn]] void damaged() { fail("the .npz file is cut off or damaged"); }

View slice(View file, uint64_t offset, uint64_t size) {
  if (offset > file.size() || size > file.size() - offset) damaged();
  return file.subspan(static_cast<size_t>(offset), static_cast<size_t>(size));
}

template <class Number>
Number field(View file, uint64_t offset) {
  Number number;
  std::memcpy(&number, slice(file, offset, sizeof number).data(), sizeof number);
  return number;
}

uint32_t checksum(View bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table = {};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    return table;
  }();
  uint32_t crc = ~0u;
  for (const uint8_t byte : bytes) crc = crc >> 8 ^ kTable[(crc ^ byte) & 0xff];
  return ~crc;
}

// The record that ends the archive, which only a comment may follow.
View find_end(View file) {
  for (size_t size = kEndBytes; size <= file.size() && size <= kEndBytes + UINT16_MAX; ++size) {
    if (field<uint32_t>(file.last(size), 0) == kEndSignature) return file.last(size);
  }
  damaged();
}

Bytes extract(View file, View entry, uint64_t& total) {
  const auto method = field<uint16_t>(entry, 10);
  const auto stored_size = field<uint32_t>(entry, 20);
  const auto size = field<uint32_t>(entry, 24);
  const uint64_t start = field<uint32_t>(entry, 42);
  if ((total += size) > kMaxTensorBytes) fail("the arrays pass the limit of ", kMaxTensorBytes, " bytes");
  if (method != kStored && method != kDeflated) fail("the array is compressed in a way that NumPy does not use");
  const View header = slice(file, start, kFileHeaderBytes);
  if (field<uint32_t>(header, 0) != kFileSignature || size > stored_size * kMaxDeflateRatio) damaged();
  const View stored =
      slice(file, start + kFileHeaderBytes + field<uint16_t>(header, 26) + field<uint16_t>(header, 28), stored_size);
  Bytes bytes = method == kDeflated ? inflate(stored, size) : Bytes(stored.begin(), stored.end());
  if (bytes.size() != size || checksum(bytes) != field<uint32_t>(entry, 16)) damaged();
  return bytes;
}

}  // namespace

bool is_npz(View file) {
  return file.size() >= 4 && (field<uint32_t>(file, 0) == kFileSignature || field<uint32_t>(file, 0) == kEndSignature);
}

std::vector<std::pair<std::string, Array>> read_npz(View file) {
  const View end = find_end(file);
  std::vector<std::pair<std::string, Array>> arrays;
  uint64_t offset = field<uint32_t>(end, 16);
  uint64_t total = 0;
  for (uint16_t left = field<uint16_t>(end, 10); left != 0; --left) {
    const View entry = slice(file, offset, kEntryBytes);
    if (field<uint32_t>(entry, 0) != kEntrySignature) damaged();
    const View name_bytes = slice(file, offset + kEntryBytes, field<uint16_t>(entry, 28));
    offset += kEntryBytes + name_bytes.size() + field<uint16_t>(entry, 30) + field<uint16_t>(entry, 32);

    const std::string name(name_bytes.begin(), name_bytes.end());
    if (name.ends_with("data.pkl")) fail("this is a PyTorch file: save the tensor with numpy.save instead");
    if (!name.ends_with(".npy")) fail("this zip archive is not an .npz file: it holds \"", name, "\"");
    arrays.emplace_back(name.substr(0, name.size() - 4),
                        about(name, [&] { return read_npy(extract(file, entry, total)); }));
  }
  return arrays;
}

}  // namespace mote::cli
