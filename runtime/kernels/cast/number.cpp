// Casts among integers, bool, float32 and float64. The converter joins these to reach any pair of types.
#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

// Integers wrap, and floats round to nearest.
template <class To, class From>
To convert(From x) {
  return static_cast<To>(x);
}

template <class To, class From>
constexpr ElementFunction kConvert = map_scalars<convert<To, From>>;

template <class From>
Bool is_not_zero(From x) {
  return x != 0;
}

template <class To>
To zero_or_one(Bool x) {
  return x != 0;
}

// Types narrower than a byte are stored extended to one.
template <class Byte, int kBits>
Byte low_bits(uint32_t x) {
  return static_cast<Byte>(static_cast<Byte>(x << (8 - kBits)) >> (8 - kBits));
}

template <class Vector>
MOTE_INLINE F32x4 to_floats(Vector x) {
  return __builtin_convertvector(__builtin_convertvector(x, I32x4), F32x4);
}

// The next three truncate and saturate, and give 0 for NaN.
MOTE_INLINE I32x4 truncate_to_i32(F32x4 x) {
  const I32x4 too_large = x >= 0x1p31f;
  const F32x4 inside = select(x < 0x1p31f, at_least(x, splat(-0x1p31f)), splat(0.0f));
  return __builtin_convertvector(inside, I32x4) | (too_large & INT32_MAX);
}

template <class From>
int64_t truncate_to_i64(From x) {
  if (x >= From(0x1p63)) return INT64_MAX;
  if (x < From(-0x1p63)) return INT64_MIN;
  return __builtin_isnan(x) ? 0 : static_cast<int64_t>(x);
}

// Vector units convert to 32 bits, which is nearly always enough.
void floats_to_i64(void* out, const void* a, const void*, const void*, size_t count, float, float) {
  using I64x4 = int64_t __attribute__((vector_size(32)));
  auto* to = static_cast<int64_t*>(out);
  const auto* from = static_cast<const float*>(a);
  MOTE_PLAIN_LOOP
  for (; kHasVectorUnit && count >= kLanes; count -= kLanes, from += kLanes, to += kLanes) {
    if (any_lane(~(abs(load(from)) < 0x1p31f))) break;
    const I64x4 wide = __builtin_convertvector(__builtin_convertvector(load(from), I32x4), I64x4);
    __builtin_memcpy(to, &wide, sizeof wide);
  }
  map_each(truncate_to_i64<float>, to, from, nullptr, nullptr, count);
}

uint64_t truncate_to_u64(double x) { return x >= 0x1p64 ? UINT64_MAX : x > 0 ? static_cast<uint64_t>(x) : 0; }

// Truncates, and sets the last bit if anything was lost. Narrowing that further gives what one rounding would.
uint32_t round_to_odd(double x) {
  const auto nearest = static_cast<float>(x);
  const auto bits = bit_cast<uint32_t>(nearest);
  if (nearest == x || x != x) return bits;
  return (__builtin_fabs(nearest) > __builtin_fabs(x) ? bits - 1 : bits) | 1;
}

}  // namespace

MOTE_CAST(cast_f32_f64, kFloat32, kFloat64, kConvert<double, float>);
MOTE_CAST(cast_f64_f32, kFloat64, kFloat32, kConvert<float, double>);
MOTE_CAST(round_to_odd_f64, kFloat64, kFloat32, map_scalars<round_to_odd>);

MOTE_CAST(cast_u8_f32, kUInt8, kFloat32, map_conversion<float, uint8_t, to_floats<U8x4>>);
MOTE_CAST(cast_i8_f32, kInt8, kFloat32, map_conversion<float, int8_t, to_floats<I8x4>>);
MOTE_CAST(cast_i32_f32, kInt32, kFloat32, map_conversion<float, int32_t, to_floats<I32x4>>);
MOTE_CAST(cast_i64_f32, kInt64, kFloat32, kConvert<float, int64_t>);
MOTE_CAST(cast_u64_f32, kUInt64, kFloat32, kConvert<float, uint64_t>);
MOTE_CAST(cast_i64_f64, kInt64, kFloat64, kConvert<double, int64_t>);
MOTE_CAST(cast_u64_f64, kUInt64, kFloat64, kConvert<double, uint64_t>);

MOTE_CAST(cast_f32_i32, kFloat32, kInt32, map_conversion<int32_t, float, truncate_to_i32>);
MOTE_CAST(cast_f32_i64, kFloat32, kInt64, floats_to_i64);
MOTE_CAST(cast_f64_i64, kFloat64, kInt64, map_scalars<truncate_to_i64<double>>);
MOTE_CAST(cast_f64_u64, kFloat64, kUInt64, map_scalars<truncate_to_u64>);

MOTE_CAST(cast_bool_i32, kBool, kInt32, map_scalars<zero_or_one<int32_t>>);
MOTE_CAST(cast_i32_bool, kInt32, kBool, map_scalars<is_not_zero<int32_t>>);
MOTE_CAST(cast_i64_bool, kInt64, kBool, map_scalars<is_not_zero<int64_t>>);
MOTE_CAST(cast_f32_bool, kFloat32, kBool, map_scalars<is_not_zero<float>>);
MOTE_CAST(cast_f64_bool, kFloat64, kBool, map_scalars<is_not_zero<double>>);

MOTE_CAST(cast_i2_i32, kInt2, kInt32, kConvert<int32_t, int8_t>);
MOTE_CAST(cast_u2_i32, kUInt2, kInt32, kConvert<int32_t, uint8_t>);
MOTE_CAST(cast_i4_i32, kInt4, kInt32, kConvert<int32_t, int8_t>);
MOTE_CAST(cast_u4_i32, kUInt4, kInt32, kConvert<int32_t, uint8_t>);
MOTE_CAST(cast_i8_i32, kInt8, kInt32, kConvert<int32_t, int8_t>);
MOTE_CAST(cast_u8_i32, kUInt8, kInt32, kConvert<int32_t, uint8_t>);
MOTE_CAST(cast_i16_i32, kInt16, kInt32, kConvert<int32_t, int16_t>);
MOTE_CAST(cast_u16_i32, kUInt16, kInt32, kConvert<int32_t, uint16_t>);
MOTE_CAST(cast_i32_i2, kInt32, kInt2, map_scalars<low_bits<int8_t, 2>>);
MOTE_CAST(cast_i32_u2, kInt32, kUInt2, map_scalars<low_bits<uint8_t, 2>>);
MOTE_CAST(cast_i32_i4, kInt32, kInt4, map_scalars<low_bits<int8_t, 4>>);
MOTE_CAST(cast_i32_u4, kInt32, kUInt4, map_scalars<low_bits<uint8_t, 4>>);
MOTE_CAST(cast_i32_i8, kInt32, kInt8, kConvert<uint8_t, uint32_t>);
MOTE_CAST(cast_i32_u8, kInt32, kUInt8, kConvert<uint8_t, uint32_t>);
MOTE_CAST(cast_i32_i16, kInt32, kInt16, kConvert<uint16_t, uint32_t>);
MOTE_CAST(cast_i32_u16, kInt32, kUInt16, kConvert<uint16_t, uint32_t>);

MOTE_CAST(cast_i32_i64, kInt32, kInt64, kConvert<int64_t, int32_t>);
MOTE_CAST(cast_u32_i64, kUInt32, kInt64, kConvert<int64_t, uint32_t>);
MOTE_CAST(cast_u64_i64, kUInt64, kInt64, kConvert<uint64_t, uint64_t>);
MOTE_CAST(cast_i64_i32, kInt64, kInt32, kConvert<uint32_t, uint64_t>);
MOTE_CAST(cast_i64_u32, kInt64, kUInt32, kConvert<uint32_t, uint64_t>);
MOTE_CAST(cast_i64_u64, kInt64, kUInt64, kConvert<uint64_t, uint64_t>);

}  // namespace mote
