#include "converter/host/array.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <unordered_map>

#include "converter/error.h"

namespace mote::convert {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The finite value of a float with a sign, an exponent and a fraction.
double decode_finite(uint32_t bits, int exponent_bits, int fraction_bits, int bias) {
  const uint32_t fraction = bits & ((1U << fraction_bits) - 1);
  const auto exponent = static_cast<int>(bits >> fraction_bits & ((1U << exponent_bits) - 1));
  const uint32_t significand = exponent == 0 ? fraction : fraction | 1U << fraction_bits;
  const double magnitude = std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
  return (bits >> (exponent_bits + fraction_bits) & 1) != 0 ? -magnitude : magnitude;
}

double decode_ieee(uint32_t bits, int exponent_bits, int fraction_bits) {
  const double finite = decode_finite(bits, exponent_bits, fraction_bits, (1 << (exponent_bits - 1)) - 1);
  const uint32_t infinity = ((1U << exponent_bits) - 1) << fraction_bits;
  const uint32_t magnitude = bits & ((1U << (exponent_bits + fraction_bits)) - 1);
  if (magnitude < infinity) return finite;
  return magnitude == infinity ? std::copysign(HUGE_VAL, finite) : kNan;
}

double decode_small_float(Type type, uint32_t bits) {
  switch (type) {
    case Type::kFloat16:
      return decode_ieee(bits, 5, 10);
    case Type::kBFloat16:
      return decode_ieee(bits, 8, 7);
    case Type::kFloat8E5M2:
      return decode_ieee(bits, 5, 2);
    case Type::kFloat8E4M3FN:
      return (bits & 0x7f) == 0x7f ? kNan : decode_finite(bits, 4, 3, 7);
    case Type::kFloat8E4M3FNUZ:
      return bits == 0x80 ? kNan : decode_finite(bits, 4, 3, 8);
    case Type::kFloat8E5M2FNUZ:
      return bits == 0x80 ? kNan : decode_finite(bits, 5, 2, 16);
    case Type::kFloat8E8M0:
      return bits == 0xff ? kNan : std::ldexp(1.0, static_cast<int>(bits) - 127);
    case Type::kFloat6E2M3:
      return decode_finite(bits, 2, 3, 1);
    case Type::kFloat6E3M2:
      return decode_finite(bits, 3, 2, 3);
    default:
      return decode_finite(bits, 2, 1, 1);
  }
}

template <class To, class From>
std::vector<To> converted(const Array& array) {
  const std::span<const From> elements = array.view<From>();
  return {elements.begin(), elements.end()};
}

template <class Bits>
std::vector<double> decoded(const Array& array) {
  std::vector<double> reals;
  reals.reserve(array.count());
  for (const Bits bits : array.view<Bits>()) reals.push_back(decode_small_float(array.type, bits));
  return reals;
}

}  // namespace

bool is_half(Type type) { return type == Type::kFloat16 || type == Type::kBFloat16; }

bool is_float(Type type) { return size_of(type) != 0 && type != Type::kBool && !is_integer(type); }

bool is_signed_integer(Type type) {
  return type == Type::kInt2 || type == Type::kInt4 || type == Type::kInt8 || type == Type::kInt16 ||
         type == Type::kInt32 || type == Type::kInt64;
}

bool is_integer(Type type) {
  return is_signed_integer(type) || type == Type::kUInt2 || type == Type::kUInt4 || type == Type::kUInt8 ||
         type == Type::kUInt16 || type == Type::kUInt32 || type == Type::kUInt64;
}

const char* suffix_of(Type type) {
  static constexpr const char* kSuffixes[] = {"none",   "f32",    "u8",       "i8",   "u16",      "i16", "i32", "i64",
                                              "string", "bool",   "f16",      "f64",  "u32",      "u64", "c64", "c128",
                                              "bf16",   "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "u4",  "i4",  "e2m1",
                                              "e8m0",   "u2",     "i2",       "e2m3", "e3m2"};
  return kSuffixes[type <= kLastType ? static_cast<size_t>(type) : 0];
}

Array Array::of_bytes(Type type, Ints dims, Bytes bytes) {
  // So that an empty array's data is not null.
  bytes.reserve(1);
  return {type, std::move(dims), std::make_shared<const Bytes>(std::move(bytes)), {}};
}

size_t Array::count() const {
  size_t product = 1;
  for (const int64_t dim : dims) product *= static_cast<size_t>(dim);
  return product;
}

Ints Array::to_ints() const {
  if (!is_integer(type) && type != Type::kBool) invalid("expected integers but found ", type);
  const bool is_signed = is_signed_integer(type);
  switch (size_of(type)) {
    case 1:
      return is_signed ? converted<int64_t, int8_t>(*this) : converted<int64_t, uint8_t>(*this);
    case 2:
      return is_signed ? converted<int64_t, int16_t>(*this) : converted<int64_t, uint16_t>(*this);
    case 4:
      return is_signed ? converted<int64_t, int32_t>(*this) : converted<int64_t, uint32_t>(*this);
    default:
      return converted<int64_t, int64_t>(*this);
  }
}

std::vector<double> Array::to_reals() const {
  if (type == Type::kFloat32) return converted<double, float>(*this);
  if (type == Type::kFloat64) return converted<double, double>(*this);
  if (type == Type::kUInt64) return converted<double, uint64_t>(*this);
  if (is_float(type)) return is_half(type) ? decoded<uint16_t>(*this) : decoded<uint8_t>(*this);
  if (type == Type::kString) invalid("expected numbers but found strings");
  const Ints integers = to_ints();
  return {integers.begin(), integers.end()};
}

std::vector<Array> string_parts(const Array& strings) {
  std::unordered_map<std::string_view, int32_t> numbers;
  std::vector<std::string_view> distinct;
  std::vector<int32_t> rows;
  size_t width = 1;
  for (const std::string& text : strings.strings) {
    const auto [entry, is_new] = numbers.try_emplace(text, static_cast<int32_t>(distinct.size()));
    if (is_new) distinct.emplace_back(text);
    rows.push_back(entry->second);
    width = std::max(width, text.size());
  }
  if (uint64_t{distinct.size()} * width > uint64_t{1} << 30) {
    throw Error(ErrorCode::kLimitExceeded, "strings padded to the length of the longest are beyond the limit of 1 GiB");
  }
  Bytes table(distinct.size() * width);
  for (size_t row = 0; row < distinct.size(); ++row)
    std::copy(distinct[row].begin(), distinct[row].end(), &table[row * width]);
  const Ints table_dims = {static_cast<int64_t>(distinct.size()), static_cast<int64_t>(width)};
  return {Array::of(strings.dims, rows), Array::of_bytes(Type::kUInt8, table_dims, std::move(table))};
}

Array strings_from_parts(const Array& rows, const Array& table) {
  if (table.type != Type::kUInt8 || table.dims.size() != 2) invalid("a table of strings is malformed");
  Array strings{Type::kString, rows.dims, nullptr, {}};
  for (const int64_t row : rows.to_ints()) {
    if (row < 0 || row >= table.dims[0]) invalid("string ", row, " is outside a table of ", table.dims[0]);
    const auto first = table.bytes->begin() + static_cast<ptrdiff_t>(row * table.dims[1]);
    std::string& text = strings.strings.emplace_back(first, first + static_cast<ptrdiff_t>(table.dims[1]));
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return strings;
}

}  // namespace mote::convert
