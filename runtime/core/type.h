#pragma once

#include <stddef.h>
#include <stdint.h>

namespace mote {

// The values of fb::Type and mote_type.
enum class Type : uint8_t {
  kUndefined = 0,
  kFloat32 = 1,
  kUInt8 = 2,
  kInt8 = 3,
  kUInt16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUInt32 = 12,
  kUInt64 = 13,
  kBFloat16 = 16,
  kFloat8E4M3FN = 17,
  kFloat8E4M3FNUZ = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2FNUZ = 20,
  kUInt4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
  kFloat8E8M0 = 24,
  kUInt2 = 25,
  kInt2 = 26,
  kFloat6E2M3 = 27,
  kFloat6E3M2 = 28,
};

inline constexpr Type kLastType = Type::kFloat6E3M2;

// Bytes an element; 0 for anything that a tensor cannot hold.
constexpr size_t size_of(Type type) {
  const auto index = static_cast<unsigned>(type);
  return type <= kLastType ? static_cast<size_t>("04112248012848002111111111111"[index] - '0') : 0;
}

const char* name_of(Type type);

template <class T>
inline constexpr Type kTypeOf = Type::kUndefined;
template <>
inline constexpr Type kTypeOf<float> = Type::kFloat32;
template <>
inline constexpr Type kTypeOf<double> = Type::kFloat64;
template <>
inline constexpr Type kTypeOf<int8_t> = Type::kInt8;
template <>
inline constexpr Type kTypeOf<uint8_t> = Type::kUInt8;
template <>
inline constexpr Type kTypeOf<int16_t> = Type::kInt16;
template <>
inline constexpr Type kTypeOf<uint16_t> = Type::kUInt16;
template <>
inline constexpr Type kTypeOf<int32_t> = Type::kInt32;
template <>
inline constexpr Type kTypeOf<uint32_t> = Type::kUInt32;
template <>
inline constexpr Type kTypeOf<int64_t> = Type::kInt64;
template <>
inline constexpr Type kTypeOf<uint64_t> = Type::kUInt64;

}  // namespace mote
