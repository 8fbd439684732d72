// An .npz file is a zip archive of .npy files.
#include <array>
#include <cstring>

#include "converter/data/numpy.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

using View = std::span<const uint8_t>;

constexpr uint32_t kFileSignature = 0x04034b50;
constexpr uint32_t kEntrySignature = 0x02014b50;
constexpr uint32_t kEndSignature = 0x06054b50;
constexpr uint32_t kLocator64Signature = 0x07064b50;
constexpr uint32_t kEnd64Signature = 0x06064b50;
constexpr uint16_t kZip64Tag = 1;
constexpr size_t kLocator64Bytes = 20;
constexpr size_t kFileHeaderBytes = 30;
constexpr size_t kEntryBytes = 46;
constexpr size_t kEndBytes = 22;
constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
// DEFLATE cannot shrink anything further, so a larger claim is refused before memory is taken for it.
constexpr uint64_t kMaxDeflateRatio = 1032;

[[noreturn]] void damaged() { bad_input("the .npz file is cut off or damaged"); }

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

struct Directory {
  uint64_t offset;
  uint64_t entries;
};

// In zip64 form, a locator just before the end points to a record with wider numbers.
Directory find_directory(View file) {
  const View end = find_end(file);
  const View before = file.first(file.size() - end.size());
  if (before.size() < kLocator64Bytes || field<uint32_t>(before.last(kLocator64Bytes), 0) != kLocator64Signature) {
    return {field<uint32_t>(end, 16), field<uint16_t>(end, 10)};
  }
  const auto record = field<uint64_t>(before.last(kLocator64Bytes), 8);
  if (field<uint32_t>(file, record) != kEnd64Signature) damaged();
  return {field<uint64_t>(file, record + 48), field<uint64_t>(file, record + 32)};
}

View find_zip64_field(View extras) {
  for (size_t at = 0; at + 4 <= extras.size(); at += 4 + field<uint16_t>(extras, at + 2)) {
    if (field<uint16_t>(extras, at) == kZip64Tag) return slice(extras, at + 4, field<uint16_t>(extras, at + 2));
  }
  damaged();
}

NpzMember locate(View file, View entry, View extras, uint64_t& total) {
  // Each of these three that has all its bits set stands for the next number in the zip64 field.
  size_t widened = 0;
  const auto number_at = [&](size_t offset) -> uint64_t {
    const auto narrow = field<uint32_t>(entry, offset);
    return narrow != UINT32_MAX ? narrow : field<uint64_t>(find_zip64_field(extras), 8 * widened++);
  };
  const uint64_t size = number_at(24);
  const uint64_t stored_size = number_at(20);
  const uint64_t start = number_at(42);
  const auto method = field<uint16_t>(entry, 10);
  if (size > kMaxTensorBytes || (total += size) > kMaxTensorBytes)
    bad_input("the arrays pass the limit of ", kMaxTensorBytes, " bytes");
  if (method != kStored && method != kDeflated) bad_input("the array is compressed in a way that NumPy does not use");
  const View header = slice(file, start, kFileHeaderBytes);
  if (field<uint32_t>(header, 0) != kFileSignature || size > stored_size * kMaxDeflateRatio) damaged();
  const View stored =
      slice(file, start + kFileHeaderBytes + field<uint16_t>(header, 26) + field<uint16_t>(header, 28), stored_size);
  return {"", stored, method == kDeflated, static_cast<size_t>(size), field<uint32_t>(entry, 16)};
}

}  // namespace

bool is_npz(View file) {
  return file.size() >= 4 && (field<uint32_t>(file, 0) == kFileSignature || field<uint32_t>(file, 0) == kEndSignature);
}

std::vector<NpzMember> list_npz(View file) {
  auto [offset, left] = find_directory(file);
  std::vector<NpzMember> members;
  uint64_t total = 0;
  for (; left != 0; --left) {
    const View entry = slice(file, offset, kEntryBytes);
    if (field<uint32_t>(entry, 0) != kEntrySignature) damaged();
    const View name_bytes = slice(file, offset + kEntryBytes, field<uint16_t>(entry, 28));
    const View extras = slice(file, offset + kEntryBytes + name_bytes.size(), field<uint16_t>(entry, 30));
    offset += kEntryBytes + name_bytes.size() + extras.size() + field<uint16_t>(entry, 32);

    const std::string name(name_bytes.begin(), name_bytes.end());
    if (name.ends_with("data.pkl")) bad_input("this is a PyTorch file: save the tensor with numpy.save instead");
    if (!name.ends_with(".npy")) bad_input("this zip archive is not an .npz file: it holds \"", name, "\"");
    members.push_back(about(name, [&] { return locate(file, entry, extras, total); }));
    members.back().name = name.substr(0, name.size() - 4);
  }
  return members;
}

Array read_member(const NpzMember& member, View bytes) {
  return about(member.name + ".npy", [&] {
    if (bytes.size() != member.size || checksum(bytes) != member.checksum) damaged();
    return read_npy(bytes);
  });
}

std::vector<std::pair<std::string, Array>> read_npz(View file, const Inflate& inflate) {
  std::vector<std::pair<std::string, Array>> arrays;
  for (const NpzMember& member : list_npz(file)) {
    const Bytes inflated = member.is_deflated ? inflate(member.stored, member.size) : Bytes();
    arrays.emplace_back(member.name, read_member(member, member.is_deflated ? inflated : member.stored));
  }
  return arrays;
}

}  // namespace mote::convert
