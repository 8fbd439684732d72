// Vectors of bytes and of 16-bit integers, for kernels on quantised tensors.
#pragma once

#include "runtime/simd/vector.h"

namespace mote {

using U8x16 = uint8_t __attribute__((vector_size(16)));
using I16x8 = int16_t __attribute__((vector_size(16)));

// Without one, a plain loop is smaller than vector code and as fast.
#if defined(__wasm_simd128__) || defined(__SSE2__) || defined(__ARM_NEON)
inline constexpr bool kHasVectorUnit = true;
#else
inline constexpr bool kHasVectorUnit = false;
#endif

// Four int8_t or uint8_t.
template <class Byte>
MOTE_INLINE F32x4 load_as_floats(const Byte* from) {
#ifdef __wasm_simd128__
  const v128_t bytes = wasm_v128_load32_zero(from);
  const v128_t words = Byte(-1) < 0 ? wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(bytes))
                                    : wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(bytes));
  return bit_cast<F32x4>(wasm_f32x4_convert_i32x4(words));
#else
  return __builtin_convertvector(I32x4{from[0], from[1], from[2], from[3]}, F32x4);
#endif
}

// The first `count` bytes, if that is fewer than 16; the other lanes are then zero.
MOTE_INLINE U8x16 load_bytes(const uint8_t* from, size_t count) {
  if (count >= 16) return load<U8x16>(from);
  uint8_t bytes[16] = {};
  for (size_t index = 0; index < count; ++index) bytes[index] = from[index];
  return load<U8x16>(bytes);
}

// a[0], b[0], a[1], b[1], ... from the first halves, and from the second.
MOTE_INLINE U8x16 interleave_low(U8x16 a, U8x16 b) {
  return __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}
MOTE_INLINE U8x16 interleave_high(U8x16 a, U8x16 b) {
  return __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

#ifdef __wasm_simd128__

MOTE_INLINE I16x8 widen_low(U8x16 x) { return bit_cast<I16x8>(wasm_u16x8_extend_low_u8x16(bit_cast<v128_t>(x))); }
MOTE_INLINE I16x8 widen_high(U8x16 x) { return bit_cast<I16x8>(wasm_u16x8_extend_high_u8x16(bit_cast<v128_t>(x))); }

// Lane i is a[2i] * b[2i] + a[2i + 1] * b[2i + 1]. Unsigned, so that sums of these wrap.
MOTE_INLINE U32x4 dot_pairs(I16x8 a, I16x8 b) {
  return bit_cast<U32x4>(wasm_i32x4_dot_i16x8(bit_cast<v128_t>(a), bit_cast<v128_t>(b)));
}

#else

MOTE_INLINE I16x8 widen_low(U8x16 x) { return bit_cast<I16x8>(interleave_low(x, U8x16{})); }
MOTE_INLINE I16x8 widen_high(U8x16 x) { return bit_cast<I16x8>(interleave_high(x, U8x16{})); }

MOTE_INLINE U32x4 dot_pairs(I16x8 a, I16x8 b) {
#ifdef __SSE2__
  return bit_cast<U32x4>(__builtin_ia32_pmaddwd128(a, b));
#else
  const auto pair = [&](int at) { return static_cast<uint32_t>(a[at] * b[at] + a[at + 1] * b[at + 1]); };
  return U32x4{pair(0), pair(2), pair(4), pair(6)};
#endif
}

#endif

}  // namespace mote
