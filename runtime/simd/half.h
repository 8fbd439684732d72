// float16 and bfloat16, one at a time and four at a time. Narrowing rounds to nearest, ties to even; it overflows to an
// infinity, and keeps subnormals, the sign of zero and every NaN. Without a float unit, no float arithmetic is used.
#pragma once

#include "runtime/math/minifloat.h"
#include "runtime/simd/core.h"
#include "runtime/simd/math.h"

namespace mote {

using U16x4 = uint16_t __attribute__((vector_size(8)));

inline constexpr Minifloat kFloat16Format = {.fraction_bits = 10, .bias = 15};

// Every float unit of a Cortex-M converts them.
#if defined(__ARM_FP) && __ARM_ARCH_PROFILE == 'M'
#define MOTE_HALF_INSTRUCTIONS

MOTE_INLINE float widen_f16(uint16_t half) {
  float x;
  __asm__("vcvtb.f32.f16 %0, %1" : "=t"(x) : "t"(uint32_t{half}));
  return x;
}

MOTE_INLINE uint16_t narrow_f16(float x) {
  __asm__("vcvtb.f16.f32 %0, %0" : "+t"(x));
  return static_cast<uint16_t>(bit_cast<uint32_t>(x));
}

#else

inline float widen_f16(uint16_t half) {
  const uint32_t code = half & 0x7fffu;
  const uint32_t size = code >= 0x7c00 ? (code << 13) | 0x7f800000 : decode_magnitude(code, kFloat16Format);
  return bit_cast<float>(size | ((half & 0x8000u) << 16));
}

inline uint16_t narrow_f16(float x) {
  const auto bits = bit_cast<uint32_t>(x);
  const uint32_t size = bits & 0x7fffffff;
  const uint32_t code = size > 0x7f800000    ? 0x7e00
                        : size >= 0x47800000 ? 0x7c00
                                             : encode_magnitude(size, kFloat16Format);
  return static_cast<uint16_t>(code | ((bits >> 16) & 0x8000));
}

#endif

// Whether converting eight at a time repays its code.
#ifdef MOTE_HALF_INSTRUCTIONS
inline constexpr bool kHalvesInBulk = true;
#else
inline constexpr bool kHalvesInBulk = kHasVectorUnit;
#endif

#ifdef MOTE_AVX

// Every processor with AVX2 has these instructions.
MOTE_INLINE F32x4 widen_f16(U16x4 halves) { return _mm_cvtph_ps(_mm_cvtsi64_si128(bit_cast<int64_t>(halves))); }
MOTE_INLINE U16x4 narrow_f16(F32x4 x) {
  return bit_cast<U16x4>(_mm_cvtsi128_si64(_mm_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)));
}
MOTE_INLINE Floats round_f16(Floats x) {
#ifdef __AVX512F__
  return _mm512_cvtph_ps(_mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
#else
  return _mm256_cvtph_ps(_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
#endif
}

#elif defined(MOTE_NEON)

MOTE_INLINE F32x4 widen_f16(U16x4 halves) { return vcvt_f32_f16(bit_cast<float16x4_t>(halves)); }
MOTE_INLINE U16x4 narrow_f16(F32x4 x) { return bit_cast<U16x4>(vcvt_f16_f32(x)); }
MOTE_INLINE F32x4 round_f16(F32x4 x) { return widen_f16(narrow_f16(x)); }

#else

MOTE_INLINE F32x4 widen_f16(U16x4 halves) {
  if constexpr (!kHasVectorUnit) {
    return F32x4{widen_f16(halves[0]), widen_f16(halves[1]), widen_f16(halves[2]), widen_f16(halves[3])};
  }
  const U32x4 bits = __builtin_convertvector(halves, U32x4) << 16;
  // The largest exponent lands on float32's largest, which the product leaves alone.
  const F32x4 as_normal = from_bits((bits >> 3) | 0x70000000u) * 0x1p-112f;
  // A subnormal was given a leading one that it does not have. For any other number the second operand is larger.
  return with_sign_of(at_most(as_normal, (as_normal + as_normal) - 0x1p-14f), from_bits(bits));
}

namespace detail {

// The power of two whose last place is float16's last place at this size.
MOTE_INLINE F32x4 f16_rounder(F32x4 size) {
  return at_least(from_bits(bits_of(size) & 0x7f800000u), splat(0x1p-14f)) * 0x1p13f;
}

}  // namespace detail

MOTE_INLINE U16x4 narrow_f16(F32x4 x) {
  if constexpr (!kHasVectorUnit) return U16x4{narrow_f16(x[0]), narrow_f16(x[1]), narrow_f16(x[2]), narrow_f16(x[3])};
  const F32x4 size = at_most(abs(x), splat(0x1p16f));
  const F32x4 rounder = detail::f16_rounder(size);
  const U32x4 significand = bits_of(size + rounder) - bits_of(rounder);
  const U32x4 code = significand + (bits_of(rounder) >> 13) - (126u << 10);
  const U32x4 magnitude = (code | bit_cast<U32x4>(x != x)) & 0x7fffu;
  return __builtin_convertvector(magnitude | ((bits_of(x) >> 31) << 15), U16x4);
}

// widen_f16(narrow_f16(x)), but quicker.
MOTE_INLINE F32x4 round_f16(F32x4 x) {
  if constexpr (!kHasVectorUnit) return widen_f16(narrow_f16(x));
  // One and a half times the power of two whose last place is float16's. Where that would overflow, it is negative or a
  // NaN, and gives way.
  const F32x4 rounder = at_least(splat(0.75f), from_bits((bits_of(x) & 0x7f800000u) + 0x06c00000u));
  // From 2^16 on, the first product overflows.
  const F32x4 rounded = ((x + rounder) - rounder) * 0x1p112f * 0x1p-112f;
  return from_bits(bits_of(rounded) | (bits_of(x) & 0x80000000u));
}

#endif

// Eight at a time, which lets SIMD128 do part of the work in 16-bit lanes.
MOTE_INLINE void widen_f16(const uint16_t* from, F32x4& first, F32x4& second) {
#ifdef __wasm_simd128__
  const v128_t halves = wasm_v128_load(from);
  const v128_t lower = wasm_i16x8_shl(halves, 13);
  const v128_t upper = wasm_u16x8_shr(halves, 3) | wasm_i16x8_splat(0x7000);
  const v128_t signs = halves & wasm_u16x8_splat(0x8000);
  const auto finish = [](v128_t shifted, v128_t sign) {
    const F32x4 as_normal = bit_cast<F32x4>(shifted) * 0x1p-112f;
    return bit_cast<F32x4>(bit_cast<v128_t>(at_most(as_normal, (as_normal + as_normal) - 0x1p-14f)) | sign);
  };
  const v128_t zero = {};
  first = finish(wasm_i16x8_shuffle(lower, upper, 0, 8, 1, 9, 2, 10, 3, 11),
                 wasm_i16x8_shuffle(zero, signs, 0, 8, 1, 9, 2, 10, 3, 11));
  second = finish(wasm_i16x8_shuffle(lower, upper, 4, 12, 5, 13, 6, 14, 7, 15),
                  wasm_i16x8_shuffle(zero, signs, 4, 12, 5, 13, 6, 14, 7, 15));
#elif defined(MOTE_HALF_INSTRUCTIONS)
  // A register takes two at once.
  uint32_t pairs[4];
  float lanes[8];
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) pairs[i] = load<uint32_t>(from + 2 * i);
  finish_loads();
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) {
    __asm__("vcvtb.f32.f16 %0, %2\n vcvtt.f32.f16 %1, %2"
            : "=&t"(lanes[2 * i]), "=t"(lanes[2 * i + 1])
            : "t"(pairs[i]));
  }
  first = F32x4{lanes[0], lanes[1], lanes[2], lanes[3]};
  second = F32x4{lanes[4], lanes[5], lanes[6], lanes[7]};
#else
  first = widen_f16(load<U16x4>(from));
  second = widen_f16(load<U16x4>(from + kLanes));
#endif
}

MOTE_INLINE void narrow_f16(F32x4 first, F32x4 second, uint16_t* to) {
#ifdef __wasm_simd128__
  // The sum has the rounded significand in its lower half, and the exponent in its upper, which a dot product joins.
  const auto code = [](F32x4 x) {
    const F32x4 size = at_most(abs(x), splat(0x1p16f));
    const auto sum = bit_cast<v128_t>(size + detail::f16_rounder(size));
    return wasm_i32x4_dot_i16x8(sum, wasm_i32x4_splat(0x80001)) - (126 << 10);
  };
  // Packing saturates: it keeps a float's sign, and takes a NaN's code above every other.
  const v128_t sizes = wasm_u16x8_min(wasm_i16x8_narrow_i32x4(code(first), code(second)), wasm_i16x8_splat(0x7e00));
  const v128_t signs = wasm_i16x8_narrow_i32x4(bit_cast<v128_t>(first), bit_cast<v128_t>(second));
  wasm_v128_store(to, sizes | (signs & wasm_u16x8_splat(0x8000)));
#elif defined(MOTE_HALF_INSTRUCTIONS)
  float lanes[] = {first[0], first[1], first[2], first[3], second[0], second[1], second[2], second[3]};
  finish_loads();
#pragma GCC unroll 4
  for (size_t i = 0; i < 8; i += 2) {
    __asm__("vcvtb.f16.f32 %0, %0\n vcvtt.f16.f32 %0, %1" : "+&t"(lanes[i]) : "t"(lanes[i + 1]));
    store(to + i, bit_cast<uint32_t>(lanes[i]));
  }
#else
  store(to, narrow_f16(first));
  store(to + kLanes, narrow_f16(second));
#endif
}

MOTE_INLINE F32x4 widen_bf16(U16x4 halves) { return from_bits(__builtin_convertvector(halves, U32x4) << 16); }

MOTE_INLINE F32x4 round_bf16(F32x4 x) {
  const U32x4 bits = bits_of(x);
  const I32x4 is_nan = bit_cast<I32x4>(bits & 0x7fffffffu) > 0x7f800000;
  const F32x4 rounded = select(is_nan, from_bits(bits | 0x400000u), from_bits(bits + 0x7fffu + ((bits >> 16) & 1u)));
  return from_bits(bits_of(rounded) & 0xffff0000u);
}

MOTE_INLINE U16x4 narrow_bf16(F32x4 x) { return __builtin_convertvector(bits_of(round_bf16(x)) >> 16, U16x4); }

}  // namespace mote
