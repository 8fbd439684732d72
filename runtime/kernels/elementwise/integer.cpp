// Functions of integers, none of which traps. Other widths reach them through casts.
#include "runtime/kernels/elementwise/map.h"

namespace mote {
namespace {

// Instantiated on unsigned types, which wrap, and have the same bits as signed ones.
template <class T>
T mul(T a, T b) {
  return a * b;
}
template <class T>
T bit_and(T a, T b) {
  return a & b;
}
template <class T>
T bit_or(T a, T b) {
  return a | b;
}
template <class T>
T bit_xor(T a, T b) {
  return a ^ b;
}

template <class T>
T larger(T a, T b) {
  return a < b ? b : a;
}
template <class T>
T smaller(T a, T b) {
  return b < a ? b : a;
}
template <class T>
Bool equal(T a, T b) {
  return a == b;
}
template <class T>
Bool less(T a, T b) {
  return a < b;
}
template <class T>
Bool less_equal(T a, T b) {
  return a <= b;
}

// Most 64-bit numbers are sizes and indices, and processors divide 32 bits several times as fast.
template <class T>
bool are_short(T a, T b) {
  return sizeof(T) == 8 && static_cast<uint64_t>(a | b) >> 32 == 0;
}

template <class T>
T divide(T a, T b) {
  if (b == 0) return 0;
  if (are_short(a, b)) return static_cast<T>(static_cast<uint32_t>(a) / static_cast<uint32_t>(b));
  if (T(-1) < 0 && b == T(-1)) return static_cast<T>(0 - static_cast<uint64_t>(a));
  return a / b;
}

// With the sign of the dividend.
template <class T>
T rest(T a, T b) {
  if (b == 0 || (T(-1) < 0 && b == T(-1))) return 0;
  return are_short(a, b) ? static_cast<uint32_t>(a) % static_cast<uint32_t>(b) : a % b;
}

// With the sign of the divisor.
int64_t modulo(int64_t a, int64_t b) {
  const int64_t r = rest(a, b);
  return r != 0 && (r ^ b) < 0 ? r + b : r;
}

// A negative exponent truncates the reciprocal, as division does.
int64_t power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
    if (bits & 1) result *= square;
  }
  return static_cast<int64_t>(result);
}

// Too long a shift, or a negative one, moves every bit out.
uint64_t shift_left(uint64_t a, uint64_t bits) { return bits < 64 ? a << bits : 0; }
uint64_t shift_right(uint64_t a, uint64_t bits) { return bits < 64 ? a >> bits : 0; }
int64_t shift_right_signed(int64_t a, uint64_t bits) { return a >> (bits < 64 ? bits : 63); }

}  // namespace

MOTE_BINARY(add_i32, kInt32, map_lanes<uint32_t, uint32_t, kSum>);
MOTE_BINARY(sub_i32, kInt32, map_lanes<uint32_t, uint32_t, kDifference>);
MOTE_BINARY(mul_i32, kInt32, map_lanes<uint32_t, uint32_t, kProduct>);
MOTE_BINARY(div_i32, kInt32, map_scalars<divide<int32_t>>);
MOTE_BINARY(max_i32, kInt32, map_lanes<int32_t, int32_t, kLarger>);
MOTE_BINARY(min_i32, kInt32, map_lanes<int32_t, int32_t, kSmaller>);
MOTE_COMPARISON(equal_i32, kInt32, map_lanes<Bool, int32_t, kIsEqual>);
MOTE_COMPARISON(less_i32, kInt32, map_lanes<Bool, int32_t, kIsLess>);
MOTE_COMPARISON(less_equal_i32, kInt32, map_lanes<Bool, int32_t, kIsLessOrEqual>);

MOTE_BINARY(add_i64, kInt64, map_lanes<uint64_t, uint64_t, kSum>);
MOTE_BINARY(sub_i64, kInt64, map_lanes<uint64_t, uint64_t, kDifference>);
MOTE_BINARY(mul_i64, kInt64, map_scalars<mul<uint64_t>>);
MOTE_BINARY(div_i64, kInt64, map_scalars<divide<int64_t>>);
MOTE_BINARY(rem_i64, kInt64, map_scalars<rest<int64_t>>);
MOTE_BINARY(mod_i64, kInt64, map_scalars<modulo>);
MOTE_BINARY(pow_i64, kInt64, map_scalars<power>);
MOTE_BINARY(max_i64, kInt64, map_scalars<larger<int64_t>>);
MOTE_BINARY(min_i64, kInt64, map_scalars<smaller<int64_t>>);
MOTE_BINARY(and_i64, kInt64, map_scalars<bit_and<uint64_t>>);
MOTE_BINARY(or_i64, kInt64, map_scalars<bit_or<uint64_t>>);
MOTE_BINARY(xor_i64, kInt64, map_scalars<bit_xor<uint64_t>>);
MOTE_BINARY(shift_left_i64, kInt64, map_scalars<shift_left>);
MOTE_BINARY(shift_right_i64, kInt64, map_scalars<shift_right_signed>);
MOTE_COMPARISON(equal_i64, kInt64, map_scalars<equal<int64_t>>);
MOTE_COMPARISON(less_i64, kInt64, map_scalars<less<int64_t>>);
MOTE_COMPARISON(less_equal_i64, kInt64, map_scalars<less_equal<int64_t>>);

MOTE_BINARY(div_u64, kUInt64, map_scalars<divide<uint64_t>>);
MOTE_BINARY(rem_u64, kUInt64, map_scalars<rest<uint64_t>>);
MOTE_BINARY(max_u64, kUInt64, map_scalars<larger<uint64_t>>);
MOTE_BINARY(min_u64, kUInt64, map_scalars<smaller<uint64_t>>);
MOTE_BINARY(shift_right_u64, kUInt64, map_scalars<shift_right>);
MOTE_COMPARISON(less_u64, kUInt64, map_scalars<less<uint64_t>>);
MOTE_COMPARISON(less_equal_u64, kUInt64, map_scalars<less_equal<uint64_t>>);

}  // namespace mote
