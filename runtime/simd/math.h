// Elementary functions of four floats. They use only IEEE 754's basic operations, never multiply_add(), so every target
// and flavour gives the same bits. A NaN gives a NaN; docs/numerics.md has the measured errors.
//
// The polynomials are minimax fits over the intervals named beside them.
#pragma once

#include "runtime/simd/vector.h"

namespace mote {

inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kNaN = __builtin_nanf("");

MOTE_INLINE U32x4 bits_of(F32x4 x) { return bit_cast<U32x4>(x); }
MOTE_INLINE F32x4 from_bits(U32x4 bits) { return bit_cast<F32x4>(bits); }

MOTE_INLINE F32x4 abs(F32x4 x) {
  if constexpr (!kHasVectorUnit) {
    return F32x4{__builtin_fabsf(x[0]), __builtin_fabsf(x[1]), __builtin_fabsf(x[2]), __builtin_fabsf(x[3])};
  }
  U32x4 mask = U32x4{} + 0x7fffffffu;
#ifdef __wasm_simd128__
  // Hidden from the compiler, which would make this an f32x4.abs, for which V8 builds the mask anew each time.
  __asm__("" : "+r"(mask));
#endif
  return from_bits(bits_of(x) & mask);
}
// `magnitude`, whose sign bit must be clear, with the sign of `source`.
MOTE_INLINE F32x4 with_sign_of(F32x4 magnitude, F32x4 source) {
  return from_bits(bits_of(magnitude) | (bits_of(source) & 0x80000000u));
}
MOTE_INLINE F32x4 clamp(F32x4 x, float low, float high) { return at_most(at_least(x, splat(low)), splat(high)); }

// To the nearest integer, ties to even.
MOTE_INLINE F32x4 round(F32x4 x) {
#ifdef __wasm_simd128__
  return bit_cast<F32x4>(wasm_f32x4_nearest(bit_cast<v128_t>(x)));
#elif defined(MOTE_AVX2)
  return _mm_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
  const F32x4 size = abs(x);
  return select(size < 0x1p23f, with_sign_of((size + 0x1p23f) - 0x1p23f, x), x);
#endif
}

MOTE_INLINE F32x4 floor(F32x4 x) {
#ifdef __wasm_simd128__
  return bit_cast<F32x4>(wasm_f32x4_floor(bit_cast<v128_t>(x)));
#else
  const F32x4 nearest = round(x);
  return select(nearest > x, nearest - 1.0f, nearest);
#endif
}

MOTE_INLINE F32x4 ceil(F32x4 x) { return -floor(-x); }

// Correctly rounded, with or without an instruction for it.
#if defined(__wasm__) || defined(__x86_64__) || defined(__ARM_FP)
MOTE_INLINE float sqrt(float x) { return __builtin_sqrtf(x); }
#else
#define MOTE_SOFT_SQRT_F32
float sqrt(float x);
#endif

MOTE_INLINE F32x4 sqrt(F32x4 x) {
#ifdef __wasm_simd128__
  return bit_cast<F32x4>(wasm_f32x4_sqrt(bit_cast<v128_t>(x)));
#else
  return F32x4{sqrt(x[0]), sqrt(x[1]), sqrt(x[2]), sqrt(x[3])};
#endif
}

namespace detail {

// Adding this rounds a small number to an integer, and leaves that integer in the low bits.
inline constexpr float kRounder = 0x1.8p23f;
inline constexpr float kLog2E = 1.44269504f;
// ln 2 in two parts. The first is short enough for its products with exponents to be exact.
inline constexpr float kLn2High = 0x1.62e4p-1f;
inline constexpr float kLn2Low = 1.42860682e-6f;

// c0 + c1 x + c2 x² + ...
template <class... Rest>
MOTE_INLINE F32x4 polynomial(F32x4 x, float c0, float c1, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return x * c1 + c0;
  } else {
    return x * polynomial(x, c1, rest...) + c0;
  }
}

// e^x = 2^n (1 + excess). The low bits of `exponent` hold n + bias.
struct ReducedExp {
  U32x4 exponent;
  F32x4 excess;
};

MOTE_INLINE ReducedExp reduce_exp(F32x4 x, float bias) {
  const F32x4 rounded = x * kLog2E + (kRounder + bias);
  const F32x4 n = rounded - (kRounder + bias);
  const F32x4 r = (x - n * kLn2High) - n * kLn2Low;  // within ln 2 / 2 of zero
  const F32x4 tail = polynomial(r, 0.49999997f, 0.166665465f, 0.0416674353f, 0.00836627185f, 0.00138706958f);
  return {bits_of(rounded), r + (r * r) * tail};
}

// 2^x for x in [-127, 128], whose ends give 0 and infinity. For formulas in which subnormal results do not matter.
MOTE_INLINE F32x4 quick_exp2(F32x4 x) {
  const F32x4 rounded = x + (kRounder + 127);
  const F32x4 r = x - (rounded - (kRounder + 127));
  return from_bits(bits_of(rounded) << 23) *
         polynomial(r, 1.0f, 0.693147004f, 0.240222469f, 0.0555071123f, 0.00967129413f, 0.0013269406f);
}

// x / (1 + 2^power).
MOTE_INLINE F32x4 gated(F32x4 x, F32x4 power) { return x / (quick_exp2(clamp(power, -127.0f, 128.0f)) + 1.0f); }

// x 2^(n - 254), for the n in the low bits of `exponent`. Scaling by halves lets the result be subnormal or overflow.
MOTE_INLINE F32x4 scaled_by_halves(F32x4 x, U32x4 exponent) {
  const U32x4 half = exponent >> 1;
  return x * from_bits(half << 23) * from_bits((exponent - half) << 23);
}

// For a positive, normal x: the mantissa, from sqrt(1/2) to sqrt(2), that gives x = mantissa 2^exponent.
MOTE_INLINE F32x4 split_mantissa(F32x4 x, I32x4& exponent) {
  constexpr uint32_t kRootHalf = 0x3f3504f3;
  const U32x4 moved = bits_of(x) - kRootHalf;
  exponent = bit_cast<I32x4>(moved) >> 23;
  return from_bits((moved & 0x7fffffu) + kRootHalf);
}

// For a positive, normal x, which stands for x 2^offset.
MOTE_INLINE F32x4 log_of_normal(F32x4 x, F32x4 offset) {
  I32x4 exponent;
  const F32x4 f = split_mantissa(x, exponent) - 1.0f;
  const F32x4 n = __builtin_convertvector(exponent, F32x4) + offset;
  // log(1 + f) = 2 atanh(s), and 2s = f - s f.
  const F32x4 s = f / (f + 2.0f);
  const F32x4 z = s * s;
  const F32x4 tail = z * polynomial(z, 0.666667759f, 0.399775833f, 0.298708081f);
  return n * kLn2High + (f - (s * (f - tail) - n * kLn2Low));
}

}  // namespace detail

MOTE_INLINE F32x4 exp(F32x4 x) {
  // At the lower bound both halves of the scale are zero.
  const auto [exponent, excess] = detail::reduce_exp(clamp(x, -176.0f, 89.0f), 254);
  return detail::scaled_by_halves(excess + 1.0f, exponent);
}

// A cheaper exp, for x that is NaN or at most 44: what softmax has after subtracting the maximum.
MOTE_INLINE F32x4 exp_of_nonpositive(F32x4 x) {
  // At the bound the scale is zero, so masks of -inf do not take the slow path that processors have for underflow.
  const auto [exponent, excess] = detail::reduce_exp(at_least(x, splat(-132.3f)), 127 + 64);
  return (excess + 1.0f) * from_bits(exponent << 23) * 0x1p-64f;
}

MOTE_INLINE F32x4 log(F32x4 x) {
  const I32x4 subnormal = x < 0x1p-126f;
  const F32x4 result =
      detail::log_of_normal(select(subnormal, x * 0x1p23f, x), select(subnormal, splat(-23.0f), splat(0.0f)));
  const F32x4 special = select(x == 0.0f, splat(-kInfinity), select(x < 0.0f, splat(kNaN), x));
  return select((x > 0.0f) & (x < kInfinity), result, special);
}

MOTE_INLINE F32x4 log1p(F32x4 x) {
  const F32x4 sum = 1.0f + x;
  const F32x4 result = detail::log_of_normal(sum, splat(0.0f)) + (x - (sum - 1.0f)) / sum;
  const F32x4 special = select(sum == 0.0f, splat(-kInfinity), select(sum < 0.0f, splat(kNaN), x));
  return select((sum > 0.0f) & (sum < kInfinity) & (sum != 1.0f), result, special);
}

MOTE_INLINE F32x4 tanh(F32x4 x) {
  // With m = e^(-2|x|) - 1, tanh |x| = -m / (2 + m).
  const auto [exponent, excess] = detail::reduce_exp(at_least(abs(x) * -2.0f, splat(-40.0f)), 127);
  const F32x4 scale = from_bits(exponent << 23);
  const F32x4 minus_m = (1.0f - scale) - scale * excess;
  return with_sign_of(minus_m / (2.0f - minus_m), x);
}

MOTE_INLINE F32x4 sigmoid(F32x4 x) {
  const F32x4 e = exp_of_nonpositive(-abs(x));
  return select(x < 0.0f, e, splat(1.0f)) / (e + 1.0f);
}

MOTE_INLINE F32x4 erf(F32x4 x) {
  const F32x4 size = at_most(abs(x), splat(4.0f));
  // erf(x) / x - 1 on [0, 0.9], and log2(erfc x) / x on [0.9, 4].
  const F32x4 near = detail::polynomial(size * size, 0.128379151f, -0.376125038f, 0.112819083f, -0.0267695524f,
                                        0.00499699824f, -0.000600823143f);
  const F32x4 far = detail::polynomial(size, -1.62810528f, -0.917137563f, -0.151873067f, 0.0330305398f, -0.00464029843f,
                                       0.000308948889f);
  return with_sign_of(select(size < 0.9f, size + size * near, 1.0f - detail::quick_exp2(size * far)), x);
}

// log(1 + e^x).
MOTE_INLINE F32x4 softplus(F32x4 x) {
  const F32x4 e = exp_of_nonpositive(-abs(x));
  const F32x4 sum = e + 1.0f;
  const F32x4 lost = e - (sum - 1.0f);
  return at_least(x, splat(0.0f)) + (detail::log_of_normal(sum, splat(0.0f)) + lost / sum);
}

// x times the normal distribution function. Like ONNX's formula, this and the next give NaN for -inf.
MOTE_INLINE F32x4 gelu(F32x4 x) {
  // log2 of the distribution's tail, fitted on [0, 7]. It keeps falling beyond.
  // It is summed in three parts, since one chain of eight products would leave the processor waiting.
  const F32x4 size = at_most(abs(x), splat(16.0f));
  const F32x4 cube = size * size * size;
  const F32x4 low = detail::polynomial(size, -1.0f, -1.15110636f, -0.459193975f);
  const F32x4 middle = detail::polynomial(size, -0.0525527261f, 0.00716525456f, -0.000230916266f);
  const F32x4 high = detail::polynomial(size, -0.000140380769f, 2.82349974e-05f, -1.77483992e-06f);
  const F32x4 power = (high * cube + middle) * cube + low;
  const F32x4 tail = detail::quick_exp2(at_least(power, splat(-127.0f)));
  return x * select(x < 0.0f, tail, 1.0f - tail);
}

MOTE_INLINE F32x4 gelu_tanh(F32x4 x) {
  // (1 + tanh u) / 2 = 1 / (1 + e^(-2u)), where u = sqrt(2 / pi) (x + 0.044715 x³).
  return detail::gated(x, x * detail::polynomial(x * x, -2.30220819f, -0.102943240f));
}

}  // namespace mote
