#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/core/type.h"

namespace mote::convert {

using Bytes = std::vector<uint8_t>;
using Ints = std::vector<int64_t>;

bool is_float(Type type);    // of any width
bool is_half(Type type);     // float16 or bfloat16
bool is_integer(Type type);  // not bool
bool is_signed_integer(Type type);
// "f32", "bf16", "i64", "u8", "bool", "e4m3fn": how slot names spell a type.
const char* suffix_of(Type type);

// A tensor that owns its elements. Copies share them. Types narrower than a byte take a byte an element.
struct Array {
  Type type = Type::kUndefined;
  Ints dims;
  std::shared_ptr<const Bytes> bytes;
  // In place of `bytes`, for kString.
  std::vector<std::string> strings;

  static Array of_bytes(Type type, Ints dims, Bytes bytes);
  template <class T>
  static Array of(Ints dims, const std::vector<T>& values) {
    const auto* first = reinterpret_cast<const uint8_t*>(values.data());
    return of_bytes(kTypeOf<T>, std::move(dims), Bytes(first, first + values.size() * sizeof(T)));
  }

  size_t count() const;
  template <class T>
  std::span<const T> view() const {
    return {reinterpret_cast<const T*>(bytes->data()), bytes->size() / sizeof(T)};
  }
  // The elements of any integer or bool array.
  Ints to_ints() const;
  // The elements of any numeric array.
  std::vector<double> to_reals() const;
};

// An array of strings as the runtime holds it, row numbers and then the table of bytes; and back.
std::vector<Array> string_parts(const Array& strings);
Array strings_from_parts(const Array& rows, const Array& table);

}  // namespace mote::convert
