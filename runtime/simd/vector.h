// Vectors for every target. With a vector unit each operation is one instruction; elsewhere the compiler spells out the
// lanes. Kernels written over these types therefore round alike everywhere.
//
// MOTE_WIDE marks the flavours of core/flavours.h, which fuse multiply-adds and may have more than four lanes.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#elif defined(MOTE_WIDE) && defined(__x86_64__)
#define MOTE_AVX
#include <immintrin.h>
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define MOTE_NEON
#include <arm_neon.h>
#endif

#define MOTE_INLINE inline __attribute__((always_inline))
#define MOTE_NOINLINE __attribute__((noinline))

namespace mote {

inline constexpr size_t kLanes = 4;

#ifdef MOTE_WIDE
inline constexpr bool kIsWide = true;
#else
inline constexpr bool kIsWide = false;
#endif

// The lanes of the widest vector.
#if defined(MOTE_AVX) && defined(__AVX512F__)
inline constexpr size_t kWideLanes = 16;
#elif defined(MOTE_AVX)
inline constexpr size_t kWideLanes = 8;
#else
inline constexpr size_t kWideLanes = kLanes;
#endif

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

template <class Element, size_t kCount>
struct Lanes {
  typedef Element Type __attribute__((vector_size(kCount * sizeof(Element))));  // NOLINT(modernize-use-using): for GCC
};
template <class Element, size_t kCount>
using VectorOf = typename Lanes<Element, kCount>::Type;

using Floats = VectorOf<float, kWideLanes>;

// Four floats or more.
template <class V>
concept FloatVector = __is_same(V, F32x4) || __is_same(V, VectorOf<float, 8>) || __is_same(V, Floats);
template <class V>
inline constexpr size_t kLanesOf = sizeof(V) / sizeof(float);
template <class V>
using IntsOf = VectorOf<int32_t, kLanesOf<V>>;
template <class V>
using BitsOf = VectorOf<uint32_t, kLanesOf<V>>;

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

template <FloatVector V = F32x4>
MOTE_INLINE V splat(float value) {
  if constexpr (kLanesOf<V> == kLanes) {
    return V{value, value, value, value};
  } else {
    return value - V{};
  }
}

#ifdef MOTE_AVX
MOTE_INLINE __m256i lanes_below(size_t count) {
  return bit_cast<__m256i>(VectorOf<int32_t, 8>{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int32_t>(count));
}
#endif

// The first `count` lanes, which are not all; the others are `rest`.
template <FloatVector V = F32x4>
MOTE_INLINE V load_first(const float* from, size_t count, float rest = 0) {
  V value = splat<V>(rest);
#ifdef MOTE_AVX
  if constexpr (kLanesOf<V> == 16) return _mm512_mask_loadu_ps(value, (1U << count) - 1, from);
  if constexpr (kLanesOf<V> == 8) {
    return _mm256_blendv_ps(value, _mm256_maskload_ps(from, lanes_below(count)), bit_cast<V>(lanes_below(count)));
  }
#endif
  if (count > 0) value[0] = from[0];
  if (count > 1) value[1] = from[1];
  if (count > 2) value[2] = from[2];
  return value;
}

// The first `count` lanes, which are not all.
template <FloatVector V>
MOTE_INLINE void store_first(float* to, V value, size_t count) {
#ifdef MOTE_AVX
  if constexpr (kLanesOf<V> == 16) return _mm512_mask_storeu_ps(to, (1U << count) - 1, value);
  // AVX2's masked store is slow on AMD's processors.
  if constexpr (kLanesOf<V> == 8) {
    if (count < kLanes) return store_first<F32x4>(to, _mm256_castps256_ps128(value), count);
    store(to, _mm256_castps256_ps128(value));
    return store_first<F32x4>(to + kLanes, _mm256_extractf128_ps(value, 1), count - kLanes);
  }
#endif
  if (count > 0) to[0] = value[0];
  if (count > 1) to[1] = value[1];
  if (count > 2) to[2] = value[2];
}

// These two take any `count` above zero.
template <FloatVector V>
MOTE_INLINE V load_up_to(const float* from, size_t count) {
  return count >= kLanesOf<V> ? load<V>(from) : load_first<V>(from, count);
}

template <FloatVector V>
MOTE_INLINE void store_up_to(float* to, V value, size_t count) {
  count >= kLanesOf<V> ? store(to, value) : store_first(to, value, count);
}

// Moves bits, and does no arithmetic.
template <FloatVector V>
MOTE_INLINE V select(IntsOf<V> mask, V if_set, V if_clear) {
  if constexpr (!kHasVectorUnit) return mask ? if_set : if_clear;
  return bit_cast<V>((mask & bit_cast<IntsOf<V>>(if_set)) | (~mask & bit_cast<IntsOf<V>>(if_clear)));
}

// sum + a * b. Rounded twice, except in the relaxed and wide flavours, which deterministic models never use.
template <FloatVector V>
MOTE_INLINE V multiply_add(V a, V b, V sum) {
#ifdef __wasm_relaxed_simd__
  return bit_cast<V>(wasm_f32x4_relaxed_madd(bit_cast<v128_t>(a), bit_cast<v128_t>(b), bit_cast<v128_t>(sum)));
#elif defined(MOTE_AVX)
  if constexpr (kLanesOf<V> == 16) return _mm512_fmadd_ps(a, b, sum);
  if constexpr (kLanesOf<V> == 8) return _mm256_fmadd_ps(a, b, sum);
  if constexpr (kLanesOf<V> == 4) return _mm_fmadd_ps(a, b, sum);
#elif defined(MOTE_WIDE)
  return vfmaq_f32(sum, a, b);
#else
  return sum + a * b;
#endif
}

// These two keep a NaN in `value`, and ignore one in `bound`. x86's instructions give their second operand for a NaN or
// a tie.
template <FloatVector V>
MOTE_INLINE V at_least(V value, V bound) {
#ifdef __wasm_simd128__
  return bit_cast<V>(wasm_f32x4_pmax(bit_cast<v128_t>(value), bit_cast<v128_t>(bound)));
#elif defined(MOTE_AVX)
  if constexpr (kLanesOf<V> == 16) return _mm512_max_ps(bound, value);
  if constexpr (kLanesOf<V> == 8) return _mm256_max_ps(bound, value);
  if constexpr (kLanesOf<V> == 4) return _mm_max_ps(bound, value);
#else
  return value < bound ? bound : value;
#endif
}

template <FloatVector V>
MOTE_INLINE V at_most(V value, V bound) {
#ifdef __wasm_simd128__
  return bit_cast<V>(wasm_f32x4_pmin(bit_cast<v128_t>(value), bit_cast<v128_t>(bound)));
#elif defined(MOTE_AVX)
  if constexpr (kLanesOf<V> == 16) return _mm512_min_ps(bound, value);
  if constexpr (kLanesOf<V> == 8) return _mm256_min_ps(bound, value);
  if constexpr (kLanesOf<V> == 4) return _mm_min_ps(bound, value);
#else
  return bound < value ? bound : value;
#endif
}

// These two give NaN if either operand is one, and `a` for a tie of zeros. All bits set is a NaN, hence the mask.
template <FloatVector V>
MOTE_INLINE V maximum(V a, V b) {
  return bit_cast<V>(bit_cast<IntsOf<V>>(at_least(a, b)) | (b != b));  // NOLINT(misc-redundant-expression)
}

template <FloatVector V>
MOTE_INLINE V minimum(V a, V b) {
  return bit_cast<V>(bit_cast<IntsOf<V>>(at_most(a, b)) | (b != b));  // NOLINT(misc-redundant-expression)
}

// Joins the halves of a vector until four lanes are left.
template <class V>
MOTE_INLINE auto fold_to_four(V x, auto join) {
  if constexpr (kLanesOf<V> == 16) {
    return fold_to_four(join(__builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7),
                             __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15)),
                        join);
  } else if constexpr (kLanesOf<V> == 8) {
    return join(__builtin_shufflevector(x, x, 0, 1, 2, 3), __builtin_shufflevector(x, x, 4, 5, 6, 7));
  } else {
    return x;
  }
}

template <class Mask>
MOTE_INLINE bool any_lane(Mask wide) {
  const I32x4 mask = fold_to_four(wide, [](auto a, auto b) { return a | b; });
#ifdef __wasm_simd128__
  return wasm_v128_any_true(bit_cast<v128_t>(mask));
#elif defined(MOTE_AVX)
  return _mm_movemask_ps(bit_cast<F32x4>(mask)) != 0;
#elif defined(MOTE_NEON)
  return vmaxvq_u32(bit_cast<uint32x4_t>(mask)) != 0;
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
