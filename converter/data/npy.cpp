#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

#include "converter/data/numpy.h"
#include "converter/data/utf8.h"
#include "runtime/core/tensor.h"

namespace mote::convert {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr std::pair<Type, std::string_view> kTypeCodes[] = {
    {Type::kBool, "b1"},   {Type::kInt8, "i1"},    {Type::kInt16, "i2"},   {Type::kInt32, "i4"},
    {Type::kInt64, "i8"},  {Type::kUInt8, "u1"},   {Type::kUInt16, "u2"},  {Type::kUInt32, "u4"},
    {Type::kUInt64, "u8"}, {Type::kFloat16, "f2"}, {Type::kFloat32, "f4"}, {Type::kFloat64, "f8"},
};

struct Header {
  std::string descr;
  bool fortran_order = false;
  Ints shape;
};

// The header is a Python dictionary literal, with three keys in any order.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string> descr;
    std::optional<bool> fortran_order;
    std::optional<Ints> shape;
    expect(take("{"));
    while (!take("}")) {
      const std::string key = quoted();
      expect(take(":"));
      if (key == "descr") {
        if (take("[")) bad_input("the array has named fields, and a model takes plain numbers");
        descr = quoted();
      } else if (key == "fortran_order") {
        fortran_order = take("True");
        expect(*fortran_order || take("False"));
      } else {
        expect(key == "shape");
        shape = tuple();
      }
      take(",");
    }
    if (!descr || !fortran_order || !shape) damaged();
    return {*descr, *fortran_order, *shape};
  }

 private:
  [[noreturn]] static void damaged() { bad_input("the NumPy header is damaged"); }
  static void expect(bool holds) {
    if (!holds) damaged();
  }

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string quoted() {
    const char quote = take("'") ? '\'' : '"';
    expect(quote == '\'' || take("\""));
    const size_t end = rest_.find(quote);
    expect(end != std::string_view::npos);
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  Ints tuple() {
    Ints dims;
    expect(take("("));
    while (!take(")")) {
      int64_t dim = 0;
      const auto [end, status] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), dim);
      expect(status == std::errc() && dim >= 0);
      dims.push_back(dim);
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      take("L");  // Python 2 wrote long integers so.
      take(",");
    }
    return dims;
  }

  std::string_view rest_;
};

struct Element {
  Type type = Type::kUndefined;
  size_t bytes = 0;
  // The size of the units that byte order applies to: a number, or one character of a string.
  size_t unit = 0;
  bool big_endian = false;
};

Element parse_descr(const std::string& descr) {
  std::string_view code = descr;
  const bool big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  for (const auto& [type, known] : kTypeCodes) {
    if (code == known) return {type, size_of(type), size_of(type), big_endian};
  }
  uint16_t length = 0;
  if ((code.starts_with('U') || code.starts_with('S')) &&
      std::from_chars(code.data() + 1, code.data() + code.size(), length).ec == std::errc() && length != 0) {
    const size_t unit = code[0] == 'U' ? 4 : 1;
    return {Type::kString, length * unit, unit, big_endian};
  }
  if (code.starts_with('O'))
    bad_input("the array holds pickled Python objects: save it with a numeric or string dtype");
  if (code.starts_with('c')) bad_input("the array holds complex numbers, which mote does not support");
  if (code.starts_with('V'))
    bad_input("the file does not record the array's type: save bfloat16 and float8 as float32");
  bad_input("the NumPy type \"", descr, "\" is not one that a model can take");
}

size_t checked_count(const Ints& shape, size_t element_bytes) {
  if (shape.size() > kMaxRank) bad_input("the array has rank ", shape.size(), ", and the limit is ", kMaxRank);
  size_t product = 1;
  for (const int64_t dim : shape) {
    if (static_cast<uint64_t>(dim) > kMaxTensorBytes / element_bytes / product) {
      bad_input("the array has the shape ", shape, ", and the limit for a tensor is ", kMaxTensorBytes, " bytes");
    }
    if (dim != 0) product *= static_cast<size_t>(dim);
  }
  return std::find(shape.begin(), shape.end(), 0) == shape.end() ? product : 0;
}

Bytes to_row_major(const Bytes& columns, const Ints& shape, size_t element_bytes) {
  Bytes rows(columns.size());
  for (size_t from = 0; from < columns.size() / element_bytes; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const int64_t dim : shape) {
      to = to * static_cast<size_t>(dim) + rest % static_cast<size_t>(dim);
      rest /= static_cast<size_t>(dim);
    }
    std::memcpy(&rows[to * element_bytes], &columns[from * element_bytes], element_bytes);
  }
  return rows;
}

std::vector<std::string> decode_strings(const Bytes& bytes, const Element& element) {
  std::vector<std::string> strings(bytes.size() / element.bytes);
  for (size_t at = 0; at < bytes.size(); at += element.unit) {
    std::string& text = strings[at / element.bytes];
    char32_t point = 0;
    std::memcpy(&point, &bytes[at], element.unit);
    if (!is_code_point(point)) bad_input("a string in the array is not valid Unicode");
    if (element.unit == 1) {
      text += static_cast<char>(point);
    } else {
      append_code_point(text, point);
    }
  }
  for (std::string& text : strings) text.erase(text.find_last_not_of('\0') + 1);
  return strings;
}

// The type code, and the elements.
std::pair<std::string, Bytes> encode_strings(const std::vector<std::string>& strings) {
  std::vector<std::u32string> wide;
  size_t length = 1;
  for (std::string_view rest : strings) {
    std::u32string& text = wide.emplace_back();
    while (!rest.empty()) text += take_code_point(rest);
    std::replace(text.begin(), text.end(), kInvalidCodePoint, U'\ufffd');
    length = std::max(length, text.size());
  }
  Bytes bytes(wide.size() * length * 4);
  for (size_t i = 0; i < wide.size(); ++i) std::memcpy(&bytes[i * length * 4], wide[i].data(), wide[i].size() * 4);
  return {text_of("U", length), std::move(bytes)};
}

std::pair<std::string, Bytes> encode(const Array& array) {
  if (array.type == Type::kString) return encode_strings(array.strings);
  for (const auto& [type, code] : kTypeCodes) {
    if (type == array.type) return {std::string(code), *array.bytes};
  }
  if (!convert::is_float(array.type)) return {convert::is_signed_integer(array.type) ? "i1" : "u1", *array.bytes};
  const std::vector<double> reals = array.to_reals();
  return encode(Array::of(array.dims, std::vector<float>(reals.begin(), reals.end())));
}

}  // namespace

bool is_npy(std::span<const uint8_t> file) {
  return file.size() >= kMagic.size() && std::memcmp(file.data(), kMagic.data(), kMagic.size()) == 0;
}

Array read_npy(std::span<const uint8_t> file) {
  if (!is_npy(file)) bad_input("not a NumPy array");
  if (file.size() < 12) bad_input("the NumPy file is cut off in its header");
  if (file[6] < 1 || file[6] > 3) bad_input("the NumPy format version is ", file[6], ", and mote reads 1 to 3");
  const size_t length_bytes = file[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &file[8], length_bytes);
  file = file.subspan(8 + length_bytes);
  if (length > file.size()) bad_input("the NumPy file is cut off in its header");
  const Header header = HeaderParser({reinterpret_cast<const char*>(file.data()), length}).parse();
  file = file.subspan(length);

  const Element element = parse_descr(header.descr);
  const size_t size = checked_count(header.shape, element.bytes) * element.bytes;
  if (file.size() != size) {
    bad_input("the NumPy file ", file.size() < size ? "is cut off" : "has more after its array", ": the shape ",
              header.shape, " takes ", size, " bytes, and there are ", file.size());
  }
  Bytes bytes(file.begin(), file.end());
  if (element.big_endian) {
    for (size_t at = 0; at < size; at += element.unit) std::reverse(&bytes[at], &bytes[at] + element.unit);
  }
  if (header.fortran_order) bytes = to_row_major(bytes, header.shape, element.bytes);
  if (element.type == Type::kBool) {
    for (uint8_t& byte : bytes) byte = byte != 0;
  }
  if (element.type != Type::kString) return Array::of_bytes(element.type, header.shape, std::move(bytes));
  return {.type = Type::kString, .dims = header.shape, .strings = decode_strings(bytes, element)};
}

Bytes write_npy(const Array& array) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kPrefixBytes = 10;
  auto [code, file] = encode(array);
  std::string header = text_of("{'descr': '<", code, "', 'fortran_order': False, 'shape': (");
  for (const int64_t dim : array.dims) header += text_of(dim, ", ");
  header += "), }";
  header.resize(round_up(kPrefixBytes + header.size() + 1, kAlignment) - kPrefixBytes - 1, ' ');
  header += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(header.size()),
                                          static_cast<char>(header.size() >> 8)};
  header = text_of(kMagic, version_and_length, header);
  file.insert(file.begin(), header.begin(), header.end());
  return file;
}

}  // namespace mote::convert
