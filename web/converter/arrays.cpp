// The command's readers and writer of arrays, as web/playground/arrays.js calls them.
#include <cstring>

#include "converter/data/fit.h"
#include "converter/data/numpy.h"
#include "runtime/core/tensor.h"

#define MOTE_EXPORT(name) extern "C" [[clang::export_name(#name)]]

namespace mote::convert {
namespace {

// What each call gives, valid until the next. With no `data`, the call failed and `text` says why.
struct Reply {
  const char* text;
  const uint8_t* data;
  size_t bytes;
  uint32_t type;
  uint32_t rank;
  int32_t dims[kMaxRank];
};

enum Operand : uint8_t { kFile, kElements, kDims, kName, kOperands };

struct Desk {
  Bytes operands[kOperands];
  std::vector<NpzMember> members;
  Array array;
  Bytes bytes;
  std::string text;
  Reply reply;
};

Desk& desk() {
  static Desk the_desk;
  return the_desk;
}

Reply reply_of(std::span<const uint8_t> bytes) {
  static constexpr uint8_t kNothing = 0;
  return {desk().text.c_str(), bytes.empty() ? &kNothing : bytes.data(), bytes.size()};
}

// Each string is followed by a zero.
Reply reply_of(const Array& array) {
  desk().array = array;
  desk().bytes.clear();
  for (const std::string& string : array.strings) {
    desk().bytes.insert(desk().bytes.end(), string.c_str(), string.c_str() + string.size() + 1);
  }
  Reply reply = reply_of(array.type == Type::kString ? desk().bytes : *array.bytes);
  reply.type = static_cast<uint32_t>(array.type);
  for (const int64_t dim : array.dims) reply.dims[reply.rank++] = static_cast<int32_t>(dim);
  return reply;
}

template <class Action>
const Reply* answer(const Action& action) {
  try {
    desk().text.clear();
    desk().reply = action();
  } catch (const std::exception& error) {
    desk().text = error.what();
    desk().reply = {desk().text.c_str()};
  }
  return &desk().reply;
}

Array given_array(Type type) {
  Ints dims(desk().operands[kDims].size() / sizeof(int64_t));
  std::memcpy(dims.data(), desk().operands[kDims].data(), dims.size() * sizeof(int64_t));
  return Array::of_bytes(type, std::move(dims), std::move(desk().operands[kElements]));
}

}  // namespace

// The place to write an operand.
MOTE_EXPORT(arrays_operand) const Reply* mote_arrays_operand(Operand operand, size_t bytes) {
  return answer([=] {
    desk().operands[operand].resize(bytes);
    return reply_of(desk().operands[operand]);
  });
}

// The file's one array; or, with no type, as many bytes as it has members.
MOTE_EXPORT(arrays_read) const Reply* mote_arrays_read() {
  return answer([] {
    const Bytes& file = desk().operands[kFile];
    if (!is_npz(file)) return reply_of(is_npy(file) ? read_npy(file) : read_pb(file, std::nullopt).tensor);
    desk().members = list_npz(file);
    return reply_of(std::span(file).first(desk().members.size()));
  });
}

// A member's name and stored bytes. If they are deflated, its one dimension is their size inflated.
MOTE_EXPORT(arrays_member) const Reply* mote_arrays_member(size_t index) {
  return answer([=] {
    const NpzMember& member = desk().members[index];
    desk().text = member.name;
    Reply reply = reply_of(member.stored);
    if (member.is_deflated) reply.dims[reply.rank++] = static_cast<int32_t>(member.size);
    return reply;
  });
}

// The same member, from its inflated bytes in kElements.
MOTE_EXPORT(arrays_read_member) const Reply* mote_arrays_read_member(size_t index) {
  return answer([=] { return reply_of(read_member(desk().members[index], desk().operands[kElements])); });
}

// The text is a note on what was converted.
MOTE_EXPORT(arrays_fit) const Reply* mote_arrays_fit(Type type, Type wanted, float scale, int32_t zero_point) {
  return answer([=] {
    const Bytes& name = desk().operands[kName];
    std::set<std::string> notes;
    const Array fitted =
        fit_type(given_array(type), {{name.begin(), name.end()}, wanted, scale, zero_point}, true, notes);
    if (!notes.empty()) desk().text = *notes.begin();
    return reply_of(fitted);
  });
}

MOTE_EXPORT(arrays_write) const Reply* mote_arrays_write(Type type) {
  return answer([=] { return reply_of(desk().bytes = write_npy(given_array(type))); });
}

}  // namespace mote::convert
