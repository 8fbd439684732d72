// The integer dot products of the wide flavours. Each adds to every 32-bit lane of `sum` the products of the kGroup
// integers that `rows` and `weights` hold in that lane. `finish` turns what was added into int32.
#pragma once

#include "runtime/simd/bytes.h"

#ifdef MOTE_WIDE

#if defined(MOTE_NEON) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace mote {

using Words = BitsOf<Floats>;

MOTE_INLINE Words repeated_word(const void* from) {
  return Words{} + load<uint32_t>(static_cast<const uint8_t*>(from));
}

// A row's byte is its integer plus this, since x86 wants one side unsigned.
#ifdef MOTE_AVX
inline constexpr uint8_t kRowByteOffset = 128;
#else
inline constexpr uint8_t kRowByteOffset = 0;
#endif

// Whether QuadDot may be used. Its instruction is spelled out, so that the compiler uses it nowhere else.
inline bool has_byte_dot_product() {
#if defined(__AVX512F__)
  return __builtin_cpu_supports("avx512vnni");
#elif defined(MOTE_AVX) && (!defined(__clang__) || __clang_major__ >= 19)
  return __builtin_cpu_supports("avxvnni");
#elif defined(__ARM_FEATURE_DOTPROD)
  return true;
#elif defined(MOTE_NEON) && defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

// Two int16_t.
struct PairDot {
  static constexpr size_t kGroup = 2;

  template <class V>
  static MOTE_INLINE V add(V sum, V rows, V weights) {
#ifdef MOTE_AVX
    if constexpr (sizeof(V) == 64)
      return sum + bit_cast<V>(_mm512_madd_epi16(bit_cast<__m512i>(rows), bit_cast<__m512i>(weights)));
    if constexpr (sizeof(V) == 32)
      return sum + bit_cast<V>(_mm256_madd_epi16(bit_cast<__m256i>(rows), bit_cast<__m256i>(weights)));
#else
    return sum + dot_pairs(bit_cast<I16x8>(rows), bit_cast<I16x8>(weights));
#endif
  }
  static MOTE_INLINE Words finish(Words sum) { return sum; }
};

// Four bytes. Weights are signed.
struct QuadDot {
  static constexpr size_t kGroup = 4;

  static MOTE_INLINE Words add(Words sum, Words rows, Words weights) {
#if defined(__AVX512F__)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(rows), "v"(weights));
#elif defined(MOTE_AVX)
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(rows), "x"(weights));
#elif defined(__ARM_FEATURE_DOTPROD)
    sum = bit_cast<Words>(vdotq_s32(bit_cast<I32x4>(sum), bit_cast<int8x16_t>(rows), bit_cast<int8x16_t>(weights)));
#else
    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(rows), "w"(weights));
#endif
    return sum;
  }
  static MOTE_INLINE Words finish(Words sum) { return sum; }
};

// The same where weights are within 15 of zero, so that no pair of products saturates. Each half of a lane has a sum of
// its own, which may wrap on the way but must end within int16_t.
struct SmallQuadDot {
  static constexpr size_t kGroup = 4;

  static MOTE_INLINE Words add(Words sum, Words rows, Words weights) {
    using Halves = VectorOf<uint16_t, 2 * kWideLanes>;
#if defined(__AVX512F__)
    const auto pairs = _mm512_maddubs_epi16(bit_cast<__m512i>(rows), bit_cast<__m512i>(weights));
#elif defined(MOTE_AVX)
    const auto pairs = _mm256_maddubs_epi16(bit_cast<__m256i>(rows), bit_cast<__m256i>(weights));
#else
    const auto a = bit_cast<int8x16_t>(rows), b = bit_cast<int8x16_t>(weights);
    const auto pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
#endif
    return bit_cast<Words>(bit_cast<Halves>(sum) + bit_cast<Halves>(pairs));
  }
  static MOTE_INLINE Words finish(Words sum) { return PairDot::add(Words{}, sum, Words{} + 0x10001); }
};

// Has a sum computed where it is written. The compiler would otherwise regroup those of an unrolled loop, and spill.
template <class V>
MOTE_INLINE V settled(V sum) {
#ifdef MOTE_AVX
  __asm__("" : "+v"(sum));
#else
  __asm__("" : "+w"(sum));
#endif
  return sum;
}

// Lane i is the word of `four` that lane i of `places` numbers.
MOTE_INLINE Words spread_words(const uint32_t* four, Words places) {
#if defined(__AVX512F__)
  return bit_cast<Words>(_mm512_permutevar_ps(_mm512_broadcast_f32x4(load<F32x4>(four)), bit_cast<__m512i>(places)));
#elif defined(MOTE_AVX)
  const auto words = load<F32x4>(four);
  return bit_cast<Words>(_mm256_permutevar_ps(_mm256_set_m128(words, words), bit_cast<__m256i>(places)));
#else
  return Words{four[places[0]], four[places[1]], four[places[2]], four[places[3]]};
#endif
}

}  // namespace mote

#endif
