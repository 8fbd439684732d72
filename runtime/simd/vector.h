// Four-lane vectors for every target. With wasm SIMD128 each operation is one instruction; elsewhere the compiler
// spells out the lanes. Kernels written over these types therefore round alike everywhere.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#elif defined(MOTE_AVX2)
#include <immintrin.h>
#endif

#define MOTE_INLINE inline __attribute__((always_inline))
#define MOTE_NOINLINE __attribute__((noinline))

namespace mote {

inline constexpr size_t kLanes = 4;

// Without one, a plain loop is smaller than vector code and as fast.
#if defined(__wasm_simd128__) || defined(__SSE2__) || defined(__ARM_NEON)
inline constexpr bool kHasVectorUnit = true;
#else
inline constexpr bool kHasVectorUnit = false;
#endif

// Arithmetic, shift, bitwise and comparison operators work lane by lane, and take a scalar on either side. A comparison
// gives an I32x4 of 0 or -1.
using F32x4 = float __attribute__((vector_size(16)));
using I32x4 = int32_t __attribute__((vector_size(16)));
using U32x4 = uint32_t __attribute__((vector_size(16)));

template <class To, class From>
MOTE_INLINE constexpr To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

// Loads and stores need only the alignment of one element.
template <class Vector = F32x4, class Element>
MOTE_INLINE Vector load(const Element* from) {
  // As one block, GCC moves lanes through the stack and the integer registers.
  if constexpr (!kHasVectorUnit && __is_same(Vector, F32x4) && __is_same(Element, float)) {
    return F32x4{from[0], from[1], from[2], from[3]};
  }
  Vector value;
  __builtin_memcpy(&value, __builtin_assume_aligned(from, alignof(Element)), sizeof value);
  return value;
}

template <class Vector, class Element>
MOTE_INLINE void store(Element* to, Vector value) {
  if constexpr (!kHasVectorUnit && __is_same(Vector, F32x4) && __is_same(Element, float)) {
    to[0] = value[0], to[1] = value[1], to[2] = value[2], to[3] = value[3];
  } else {
    __builtin_memcpy(__builtin_assume_aligned(to, alignof(Element)), &value, sizeof value);
  }
}

MOTE_INLINE F32x4 splat(float value) { return F32x4{value, value, value, value}; }

// The first `count` lanes, at most three; the others are `rest`.
MOTE_INLINE F32x4 load_first(const float* from, size_t count, float rest = 0) {
  F32x4 value = splat(rest);
  if (count > 0) value[0] = from[0];
  if (count > 1) value[1] = from[1];
  if (count > 2) value[2] = from[2];
  return value;
}

// The first `count` lanes, at most three.
MOTE_INLINE void store_first(float* to, F32x4 value, size_t count) {
  if (count > 0) to[0] = value[0];
  if (count > 1) to[1] = value[1];
  if (count > 2) to[2] = value[2];
}

// Moves bits, and does no arithmetic.
MOTE_INLINE F32x4 select(I32x4 mask, F32x4 if_set, F32x4 if_clear) {
  if constexpr (!kHasVectorUnit) return mask ? if_set : if_clear;
  return bit_cast<F32x4>((mask & bit_cast<I32x4>(if_set)) | (~mask & bit_cast<I32x4>(if_clear)));
}

// sum + a * b. Rounded twice, except in the relaxed and AVX2 flavours, which deterministic models never use.
MOTE_INLINE F32x4 multiply_add(F32x4 a, F32x4 b, F32x4 sum) {
#ifdef __wasm_relaxed_simd__
  return bit_cast<F32x4>(wasm_f32x4_relaxed_madd(bit_cast<v128_t>(a), bit_cast<v128_t>(b), bit_cast<v128_t>(sum)));
#elif defined(MOTE_AVX2)
  return _mm_fmadd_ps(a, b, sum);
#else
  return sum + a * b;
#endif
}

// These two keep a NaN in `value`, and ignore one in `bound`.
MOTE_INLINE F32x4 at_least(F32x4 value, F32x4 bound) {
#ifdef __wasm_simd128__
  return bit_cast<F32x4>(wasm_f32x4_pmax(bit_cast<v128_t>(value), bit_cast<v128_t>(bound)));
#else
  return value < bound ? bound : value;
#endif
}

MOTE_INLINE F32x4 at_most(F32x4 value, F32x4 bound) {
#ifdef __wasm_simd128__
  return bit_cast<F32x4>(wasm_f32x4_pmin(bit_cast<v128_t>(value), bit_cast<v128_t>(bound)));
#else
  return bound < value ? bound : value;
#endif
}

// These two give NaN if either operand is one, and `a` for a tie of zeros. All bits set is a NaN, hence the mask.
MOTE_INLINE F32x4 maximum(F32x4 a, F32x4 b) { return bit_cast<F32x4>(bit_cast<I32x4>(at_least(a, b)) | (b != b)); }
MOTE_INLINE F32x4 minimum(F32x4 a, F32x4 b) { return bit_cast<F32x4>(bit_cast<I32x4>(at_most(a, b)) | (b != b)); }

MOTE_INLINE bool any_lane(I32x4 mask) {
#ifdef __wasm_simd128__
  return wasm_v128_any_true(bit_cast<v128_t>(mask));
#elif defined(MOTE_AVX2)
  return _mm_movemask_ps(bit_cast<F32x4>(mask)) != 0;
#else
  return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
#endif
}

// Transposes four rows of four in place.
MOTE_INLINE void transpose_lanes(F32x4& a, F32x4& b, F32x4& c, F32x4& d) {
  const F32x4 ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const F32x4 ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const F32x4 cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const F32x4 cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  a = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
  b = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
  c = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
  d = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

}  // namespace mote
