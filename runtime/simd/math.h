// Elementary functions of vectors of floats. They use only IEEE 754's basic operations, so all but the wide flavours
// give the same bits. A NaN gives a NaN; docs/numerics.md has the measured errors.
//
// The polynomials are minimax fits over the intervals named beside them.
#pragma once

#include "runtime/simd/vector.h"

namespace mote {

inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kNaN = __builtin_nanf("");
// Adding this rounds a small number to an integer, ties to even, and leaves that integer in the low bits.
inline constexpr float kRounder = 0x1.8p23f;

template <FloatVector V>
MOTE_INLINE BitsOf<V> bits_of(V x) {
  return bit_cast<BitsOf<V>>(x);
}

template <class Bits>
MOTE_INLINE VectorOf<float, kLanesOf<Bits>> from_bits(Bits bits) {
  return bit_cast<VectorOf<float, kLanesOf<Bits>>>(bits);
}

template <FloatVector V>
MOTE_INLINE V abs(V x) {
  if constexpr (!kHasVectorUnit) {
    return V{__builtin_fabsf(x[0]), __builtin_fabsf(x[1]), __builtin_fabsf(x[2]), __builtin_fabsf(x[3])};
  }
  BitsOf<V> mask = BitsOf<V>{} + 0x7fffffffu;
#ifdef __wasm_simd128__
  // Hidden from the compiler, which would make this an f32x4.abs, for which V8 builds the mask anew each time.
  __asm__("" : "+r"(mask));
#endif
  return from_bits(bits_of(x) & mask);
}
// `magnitude`, whose sign bit must be clear, with the sign of `source`.
template <FloatVector V>
MOTE_INLINE V with_sign_of(V magnitude, V source) {
  return from_bits(bits_of(magnitude) | (bits_of(source) & 0x80000000u));
}
template <FloatVector V>
MOTE_INLINE V clamp(V x, float low, float high) {
  return at_most(at_least(x, splat<V>(low)), splat<V>(high));
}

// To the nearest integer, ties to even.
template <FloatVector V>
MOTE_INLINE V round(V x) {
#ifdef __wasm_simd128__
  return bit_cast<V>(wasm_f32x4_nearest(bit_cast<v128_t>(x)));
#elif defined(MOTE_AVX)
  constexpr int kNearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
  if constexpr (kLanesOf<V> == 16) return _mm512_roundscale_ps(x, kNearest);
  if constexpr (kLanesOf<V> == 8) return _mm256_round_ps(x, kNearest);
  if constexpr (kLanesOf<V> == 4) return _mm_round_ps(x, kNearest);
#elif defined(MOTE_NEON)
  return vrndnq_f32(x);
#else
  const V size = abs(x);
  return select(size < 0x1p23f, with_sign_of((size + 0x1p23f) - 0x1p23f, x), x);
#endif
}

template <FloatVector V>
MOTE_INLINE V floor(V x) {
#ifdef __wasm_simd128__
  return bit_cast<V>(wasm_f32x4_floor(bit_cast<v128_t>(x)));
#else
  const V nearest = round(x);
  return select(nearest > x, nearest - 1.0f, nearest);
#endif
}

template <FloatVector V>
MOTE_INLINE V ceil(V x) {
  return -floor(-x);
}

// Correctly rounded, with or without an instruction for it.
#if defined(__wasm__) || defined(__x86_64__) || defined(__ARM_FP)
MOTE_INLINE float sqrt(float x) { return __builtin_sqrtf(x); }
#else
#define MOTE_SOFT_SQRT_F32
float sqrt(float x);
#endif

template <FloatVector V>
MOTE_INLINE V sqrt(V x) {
#ifdef __wasm_simd128__
  return bit_cast<V>(wasm_f32x4_sqrt(bit_cast<v128_t>(x)));
#elif defined(MOTE_AVX)
  if constexpr (kLanesOf<V> == 16) return _mm512_sqrt_ps(x);
  if constexpr (kLanesOf<V> == 8) return _mm256_sqrt_ps(x);
  if constexpr (kLanesOf<V> == 4) return _mm_sqrt_ps(x);
#elif defined(MOTE_NEON)
  return vsqrtq_f32(x);
#else
  return V{sqrt(x[0]), sqrt(x[1]), sqrt(x[2]), sqrt(x[3])};
#endif
}

namespace detail {

inline constexpr float kLog2E = 1.44269504f;
// ln 2 in two parts. The first is short enough for its products with exponents to be exact.
inline constexpr float kLn2High = 0x1.62e4p-1f;
inline constexpr float kLn2Low = 1.42860682e-6f;

// x * y + z, where each of the last two is a vector or a float. Relaxed SIMD does not fuse it: a page's results would
// then depend on the browser even where no sum is taken.
template <FloatVector V>
MOTE_INLINE V times_plus(V x, auto y, auto z) {
  if constexpr (kIsWide) {
    return multiply_add<V>(x, y - V{}, z - V{});
  } else {
    return x * y + z;
  }
}

// c0 + c1 x + c2 x² + ...
template <FloatVector V, class... Rest>
MOTE_INLINE V polynomial(V x, float c0, float c1, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return times_plus(x, c1, c0);
  } else {
    return times_plus(x, polynomial(x, c1, rest...), c0);
  }
}

// e^x = 2^n (1 + excess). The low bits of `exponent` hold n + bias.
template <FloatVector V>
struct ReducedExp {
  BitsOf<V> exponent;
  V excess;
};

template <FloatVector V>
MOTE_INLINE ReducedExp<V> reduce_exp(V x, float bias) {
  const V rounded = times_plus(x, kLog2E, kRounder + bias);
  const V n = rounded - (kRounder + bias);
  const V r = times_plus(n, -kLn2Low, times_plus(n, -kLn2High, x));  // within ln 2 / 2 of zero
  const V tail = polynomial(r, 0.49999997f, 0.166665465f, 0.0416674353f, 0.00836627185f, 0.00138706958f);
  return {bits_of(rounded), times_plus(r * r, tail, r)};
}

// 2^x for x in [-127, 128], whose ends give 0 and infinity. For formulas in which subnormal results do not matter.
template <FloatVector V>
MOTE_INLINE V quick_exp2(V x) {
  const V rounded = x + (kRounder + 127);
  const V r = x - (rounded - (kRounder + 127));
  return from_bits(bits_of(rounded) << 23) *
         polynomial(r, 1.0f, 0.693147004f, 0.240222469f, 0.0555071123f, 0.00967129413f, 0.0013269406f);
}

// x / (1 + 2^power).
template <FloatVector V>
MOTE_INLINE V gated(V x, V power) {
  return x / (quick_exp2(clamp(power, -127.0f, 128.0f)) + 1.0f);
}

// x 2^(n - 254), for the n in the low bits of `exponent`. Scaling by halves lets the result be subnormal or overflow.
template <FloatVector V>
MOTE_INLINE V scaled_by_halves(V x, BitsOf<V> exponent) {
  const BitsOf<V> half = exponent >> 1;
  return x * from_bits(half << 23) * from_bits((exponent - half) << 23);
}

// For a positive, normal x: the mantissa, from sqrt(1/2) to sqrt(2), that gives x = mantissa 2^exponent.
template <FloatVector V>
MOTE_INLINE V split_mantissa(V x, IntsOf<V>& exponent) {
  constexpr uint32_t kRootHalf = 0x3f3504f3;
  const BitsOf<V> moved = bits_of(x) - kRootHalf;
  exponent = bit_cast<IntsOf<V>>(moved) >> 23;
  return from_bits((moved & 0x7fffffu) + kRootHalf);
}

// For a positive, normal x, which stands for x 2^offset.
template <FloatVector V>
MOTE_INLINE V log_of_normal(V x, V offset) {
  IntsOf<V> exponent;
  const V f = split_mantissa(x, exponent) - 1.0f;
  const V n = __builtin_convertvector(exponent, V) + offset;
  // log(1 + f) = 2 atanh(s), and 2s = f - s f.
  const V s = f / (f + 2.0f);
  const V z = s * s;
  const V tail = z * polynomial(z, 0.666667759f, 0.399775833f, 0.298708081f);
  return n * kLn2High + (f - (s * (f - tail) - n * kLn2Low));
}

}  // namespace detail

template <FloatVector V>
MOTE_INLINE V exp(V x) {
  // At the lower bound both halves of the scale are zero.
  const auto [exponent, excess] = detail::reduce_exp(clamp(x, -176.0f, 89.0f), 254);
  return detail::scaled_by_halves(excess + 1.0f, exponent);
}

// A cheaper exp, for x that is NaN or at most 44: what softmax has after subtracting the maximum.
template <FloatVector V>
MOTE_INLINE V exp_of_nonpositive(V x) {
  // At the bound the scale is zero, so masks of -inf do not take the slow path that processors have for underflow.
  const auto [exponent, excess] = detail::reduce_exp(at_least(x, splat<V>(-132.3f)), 127 + 64);
  return (excess + 1.0f) * from_bits(exponent << 23) * 0x1p-64f;
}

template <FloatVector V>
MOTE_INLINE V log(V x) {
  const IntsOf<V> subnormal = x < 0x1p-126f;
  const V result =
      detail::log_of_normal(select(subnormal, x * 0x1p23f, x), select(subnormal, splat<V>(-23.0f), splat<V>(0.0f)));
  const V special = select(x == 0.0f, splat<V>(-kInfinity), select(x < 0.0f, splat<V>(kNaN), x));
  return select((x > 0.0f) & (x < kInfinity), result, special);
}

template <FloatVector V>
MOTE_INLINE V log1p(V x) {
  const V sum = 1.0f + x;
  const V result = detail::log_of_normal(sum, splat<V>(0.0f)) + (x - (sum - 1.0f)) / sum;
  const V special = select(sum == 0.0f, splat<V>(-kInfinity), select(sum < 0.0f, splat<V>(kNaN), x));
  return select((sum > 0.0f) & (sum < kInfinity) & (sum != 1.0f), result, special);
}

template <FloatVector V>
MOTE_INLINE V tanh(V x) {
  // With m = e^(-2|x|) - 1, tanh |x| = -m / (2 + m).
  const auto [exponent, excess] = detail::reduce_exp(at_least(abs(x) * -2.0f, splat<V>(-40.0f)), 127);
  const V scale = from_bits(exponent << 23);
  const V minus_m = (1.0f - scale) - scale * excess;
  return with_sign_of(minus_m / (2.0f - minus_m), x);
}

template <FloatVector V>
MOTE_INLINE V sigmoid(V x) {
  const V e = exp_of_nonpositive(-abs(x));
  return select(x < 0.0f, e, splat<V>(1.0f)) / (e + 1.0f);
}

template <FloatVector V>
MOTE_INLINE V erf(V x) {
  const V size = at_most(abs(x), splat<V>(4.0f));
  // erf(x) / x - 1 on [0, 0.9], and log2(erfc x) / x on [0.9, 4].
  const V near = detail::polynomial(size * size, 0.128379151f, -0.376125038f, 0.112819083f, -0.0267695524f,
                                    0.00499699824f, -0.000600823143f);
  const V far = detail::polynomial(size, -1.62810528f, -0.917137563f, -0.151873067f, 0.0330305398f, -0.00464029843f,
                                   0.000308948889f);
  return with_sign_of(select(size < 0.9f, size + size * near, 1.0f - detail::quick_exp2(size * far)), x);
}

// log(1 + e^x).
template <FloatVector V>
MOTE_INLINE V softplus(V x) {
  const V e = exp_of_nonpositive(-abs(x));
  const V sum = e + 1.0f;
  const V lost = e - (sum - 1.0f);
  return at_least(x, splat<V>(0.0f)) + (detail::log_of_normal(sum, splat<V>(0.0f)) + lost / sum);
}

// x times the normal distribution function. Like ONNX's formula, this and the next give NaN for -inf.
template <FloatVector V>
MOTE_INLINE V gelu(V x) {
  // log2 of the distribution's tail, fitted on [0, 7]. It keeps falling beyond.
  // It is summed in three parts, since one chain of eight products would leave the processor waiting.
  const V size = at_most(abs(x), splat<V>(16.0f));
  const V cube = size * size * size;
  const V low = detail::polynomial(size, -1.0f, -1.15110636f, -0.459193975f);
  const V middle = detail::polynomial(size, -0.0525527261f, 0.00716525456f, -0.000230916266f);
  const V high = detail::polynomial(size, -0.000140380769f, 2.82349974e-05f, -1.77483992e-06f);
  const V power = detail::times_plus(detail::times_plus(high, cube, middle), cube, low);
  const V tail = detail::quick_exp2(at_least(power, splat<V>(-127.0f)));
  return x * select(x < 0.0f, tail, 1.0f - tail);
}

template <FloatVector V>
MOTE_INLINE V gelu_tanh(V x) {
  // (1 + tanh u) / 2 = 1 / (1 + e^(-2u)), where u = sqrt(2 / pi) (x + 0.044715 x³).
  return detail::gated(x, x * detail::polynomial(x * x, -2.30220819f, -0.102943240f));
}

}  // namespace mote
