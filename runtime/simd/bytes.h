// Vectors of bytes and of 16-bit integers, for kernels on quantised tensors.
#pragma once

#include "runtime/simd/vector.h"

namespace mote {

using U8x16 = uint8_t __attribute__((vector_size(16)));
using I16x8 = int16_t __attribute__((vector_size(16)));
using U16x8 = uint16_t __attribute__((vector_size(16)));

// Four int8_t or uint8_t.
template <class Byte>
MOTE_INLINE I32x4 load_as_integers(const Byte* from) {
#ifdef __wasm_simd128__
  const v128_t bytes = wasm_v128_load32_zero(from);
  return Byte(-1) < 0 ? wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(bytes))
                      : wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(bytes));
#else
  return I32x4{from[0], from[1], from[2], from[3]};
#endif
}

// The lanes are signed, whatever their type.
template <class Integers>
MOTE_INLINE F32x4 as_floats(Integers x) {
  return __builtin_convertvector(bit_cast<I32x4>(x), F32x4);
}

template <class Byte>
MOTE_INLINE F32x4 load_as_floats(const Byte* from) {
  return as_floats(load_as_integers(from));
}

MOTE_NOINLINE inline U8x16 load_few_bytes(const void* from, size_t count) {
  uint8_t bytes[16] = {};
  for (size_t index = 0; index < count; ++index) bytes[index] = static_cast<const uint8_t*>(from)[index];
  return load<U8x16>(bytes);
}

// The first `count` bytes, if that is fewer than 16; the other lanes are then zero.
MOTE_INLINE U8x16 load_bytes(const uint8_t* from, size_t count) {
  return __builtin_expect(count >= 16, 1) ? load<U8x16>(from) : load_few_bytes(from, count);
}

// The lanes of `table` that `places` number, and zero for a place beyond them. Elsewhere it is slower than a loop.
#ifdef __wasm_simd128__
inline constexpr bool kLooksUpBytes = true;
MOTE_INLINE U8x16 look_up_bytes(U8x16 table, U8x16 places) {
  return bit_cast<U8x16>(wasm_i8x16_swizzle(bit_cast<v128_t>(table), bit_cast<v128_t>(places)));
}
#else
inline constexpr bool kLooksUpBytes = false;
MOTE_INLINE U8x16 look_up_bytes(U8x16 table, U8x16 places) {
  U8x16 found = {};
  for (int lane = 0; lane < 16; ++lane) found[lane] = places[lane] < 16 ? table[places[lane]] : 0;
  return found;
}
#endif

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

MOTE_INLINE I16x8 load_int8(const int8_t* from) { return bit_cast<I16x8>(wasm_i16x8_load8x8(from)); }
MOTE_INLINE F32x4 low_as_floats(I16x8 x) {
  return bit_cast<F32x4>(wasm_f32x4_convert_i32x4(wasm_i32x4_extend_low_i16x8(bit_cast<v128_t>(x))));
}
MOTE_INLINE F32x4 high_as_floats(I16x8 x) {
  return bit_cast<F32x4>(wasm_f32x4_convert_i32x4(wasm_i32x4_extend_high_i16x8(bit_cast<v128_t>(x))));
}

// Every lane must fit.
MOTE_INLINE I16x8 narrow_to_int16(I32x4 a, I32x4 b) { return bit_cast<I16x8>(wasm_i16x8_narrow_i32x4(a, b)); }

// Every lane must be from 0 to 255.
MOTE_INLINE U8x16 narrow_to_bytes(I32x4 a, I32x4 b, I32x4 c, I32x4 d) {
  return bit_cast<U8x16>(wasm_u8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(a, b), wasm_i16x8_narrow_i32x4(c, d)));
}

// Lane i is a[2i] * b[2i] + a[2i + 1] * b[2i + 1]. Unsigned, so that sums of these wrap.
MOTE_INLINE U32x4 dot_pairs(I16x8 a, I16x8 b) {
  return bit_cast<U32x4>(wasm_i32x4_dot_i16x8(bit_cast<v128_t>(a), bit_cast<v128_t>(b)));
}

#else

MOTE_INLINE I16x8 widen_low(U8x16 x) { return bit_cast<I16x8>(interleave_low(x, U8x16{})); }
MOTE_INLINE I16x8 widen_high(U8x16 x) { return bit_cast<I16x8>(interleave_high(x, U8x16{})); }

MOTE_INLINE I16x8 load_int8(const int8_t* from) {
  using I8x8 = int8_t __attribute__((vector_size(8)));
  I8x8 bytes;
  __builtin_memcpy(&bytes, from, sizeof bytes);
  return __builtin_convertvector(bytes, I16x8);
}
MOTE_INLINE F32x4 low_as_floats(I16x8 x) {
  return __builtin_convertvector(bit_cast<I32x4>(__builtin_shufflevector(x, x, 0, 0, 1, 1, 2, 2, 3, 3)) >> 16, F32x4);
}
MOTE_INLINE F32x4 high_as_floats(I16x8 x) {
  return __builtin_convertvector(bit_cast<I32x4>(__builtin_shufflevector(x, x, 4, 4, 5, 5, 6, 6, 7, 7)) >> 16, F32x4);
}

MOTE_INLINE I16x8 narrow_to_int16(I32x4 a, I32x4 b) {
  return __builtin_shufflevector(bit_cast<I16x8>(a), bit_cast<I16x8>(b), 0, 2, 4, 6, 8, 10, 12, 14);
}

MOTE_INLINE U8x16 narrow_to_bytes(I32x4 a, I32x4 b, I32x4 c, I32x4 d) {
  const auto bytes = bit_cast<U8x16>(a | b << 8 | c << 16 | d << 24);
  return __builtin_shufflevector(bytes, bytes, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
}

MOTE_INLINE U32x4 dot_pairs(I16x8 a, I16x8 b) {
#ifdef __SSE2__
  return bit_cast<U32x4>(__builtin_ia32_pmaddwd128(a, b));
#elif defined(MOTE_NEON)
  return bit_cast<U32x4>(vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)));
#else
  const auto pair = [&](int at) { return static_cast<uint32_t>(a[at] * b[at] + a[at + 1] * b[at + 1]); };
  return U32x4{pair(0), pair(2), pair(4), pair(6)};
#endif
}

#endif

#ifdef MOTE_AVX
// These instructions narrow each 128 bits by themselves, so the result's words are put in order afterwards.
MOTE_INLINE auto narrow_to_bytes(IntsOf<Floats> a, IntsOf<Floats> b, IntsOf<Floats> c, IntsOf<Floats> d) {
#ifdef __AVX512F__
  const auto pack = [](auto x, auto y) { return _mm512_packs_epi32(bit_cast<__m512i>(x), bit_cast<__m512i>(y)); };
  const auto words = bit_cast<BitsOf<Floats>>(_mm512_packus_epi16(pack(a, b), pack(c, d)));
  return __builtin_shufflevector(words, words, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
#else
  const auto pack = [](auto x, auto y) { return _mm256_packs_epi32(bit_cast<__m256i>(x), bit_cast<__m256i>(y)); };
  const auto words = bit_cast<BitsOf<Floats>>(_mm256_packus_epi16(pack(a, b), pack(c, d)));
  return __builtin_shufflevector(words, words, 0, 4, 1, 5, 2, 6, 3, 7);
#endif
}
#endif

// The first `count` lanes, at most eight; the others are zero.
MOTE_INLINE I16x8 load_int8(const int8_t* from, size_t count) {
  return count == 8 ? load_int8(from) : (widen_low(load_few_bytes(from, count)) << 8) >> 8;
}

}  // namespace mote
