#include "runtime/math/float64.h"
#include "runtime/math/power.h"

namespace mote::f64 {
namespace {

// ln 2 in two parts. The first is short enough for its products with exponents to be exact.
constexpr double kLn2High = 0x1.62e42ffp-1;
constexpr double kLn2Low = -0x1.718432a1b0e26p-35;

// An unevaluated sum, with about twice a double's digits.
struct Wide {
  Doubles high;
  Doubles low;
};

// `large` is zero, or has an exponent at least as high as that of `small`.
MOTE_INLINE Wide exact_sum(Doubles large, Doubles small) {
  const Doubles sum = large + small;
  return {sum, (large - sum) + small};
}

// Dekker's product, from halves whose products are exact.
MOTE_INLINE Wide exact_product(Doubles a, Doubles b) {
  const auto upper_half = [](Doubles x) { return from_bits((bits_of(x) + 0x4000000U) & ~uint64_t{0x7ffffff}); };
  const Doubles a1 = upper_half(a), a2 = a - a1;
  const Doubles b1 = upper_half(b), b2 = b - b1;
  const Doubles product = a * b;
  return {product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2};
}

// e^x = 2^n (1 + excess). The low bits of `exponent` hold n + bias.
struct ReducedExp {
  Words exponent;
  Wide excess;
};

MOTE_INLINE ReducedExp reduce_exp(Doubles x, Doubles x_low, double bias) {
  const Doubles rounded = x * 1.4426950408889634 + (kRounder + bias);
  const Doubles n = rounded - (kRounder + bias);
  const Doubles high = x - n * kLn2High;
  const Doubles low = x_low - n * kLn2Low;
  const Doubles r = high + low;
  // e^r = 1 + r + r c / (2 - c), where c = r + 2 - r coth(r / 2). The fit is for r within ln 2 / 2 of zero.
  const Doubles c = r - (r * r) * polynomial(r * r, 0.1666666666666666, -0.0027777777777563957, 6.613756471400626e-05,
                                             -1.653405968872539e-06, 4.143749871385379e-08);
  return {bits_of(rounded), {high, low + r * c / (2 - c)}};
}

MOTE_NOINLINE Doubles wide_exp(Doubles x, Doubles x_low) {
  const auto [exponent, excess] = reduce_exp(clamp(x, -746, 710), x_low, 2046);
  const Wide sum = exact_sum(splat(1), excess.high);
  // The scale comes in two halves, so that results can be subnormal or overflow.
  const Words half = exponent >> 1;
  return (sum.high + (sum.low + excess.low)) * from_bits(half << 52) * from_bits((exponent - half) << 52);
}

// x = 2^n (1 + f), with 1 + f from sqrt(1/2) to sqrt(2). For a positive, finite x.
struct ReducedLog {
  Doubles n;
  Doubles f;
};

MOTE_INLINE ReducedLog reduce_log(Doubles x) {
  constexpr uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr uint64_t kBias = 1024;
  Doubles offset = splat(kRounder + kBias);
  if (const auto is_subnormal = x < 0x1p-1022; any(is_subnormal)) {
    x = is_subnormal ? x * 0x1p52 : x;
    offset = is_subnormal ? offset + 52 : offset;
  }
  const Words moved = bits_of(x) + ((kBias << 52) - kRootHalf);
  return {from_bits((moved >> 52) + bit_cast<uint64_t>(kRounder)) - offset,
          from_bits((moved & 0xfffffffffffffU) + kRootHalf) - 1};
}

// The extra digits are for pow, which multiplies the error by up to 745.
MOTE_INLINE Wide wide_log(Doubles x) {
  const auto [n, f] = reduce_log(x);
  // log(1 + f) = 2 atanh(s) = 2s + 2s³/3 + 2s⁵/5 + ..., where s = f / (2 + f).
  const Wide divisor = exact_sum(splat(2), f);
  const Doubles s = f / divisor.high;
  const Wide back = exact_product(s, divisor.high);
  const Doubles s_low = ((f - back.high) - back.low) - s * divisor.low;

  constexpr double kTwoThirds = 2.0 / 3;
  const Wide square = exact_product(s, s);
  const Wide cube = exact_product(square.high, s);
  const Wide cubic = exact_product(cube.high, splat(kTwoThirds));
  const Doubles cubic_low = cubic.low + cube.high * (0x1p-53 / 3) + (cube.low + square.low * s) * kTwoThirds;
  const Doubles tail = polynomial(square.high, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17,
                                  2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25);
  const Doubles small = cubic_low + 2 * s_low / (divisor.high * (1 - square.high)) + cube.high * square.high * tail;

  const Wide first = exact_sum(n * kLn2High, 2 * s);
  const Wide second = exact_sum(first.high, cubic.high);
  return exact_sum(second.high, first.low + second.low + n * kLn2Low + small);
}

}  // namespace

Doubles exp(Doubles x) { return wide_exp(x, Doubles{}); }

MOTE_NOINLINE Doubles expm1(Doubles x) {
  // Half the scale, since all of it overflows a little before the result does.
  const auto [exponent, excess] = reduce_exp(clamp(x, -40, 710), -Doubles{}, 1022);
  const Doubles scale = from_bits(exponent << 52);
  const Wide sum = exact_sum(scale - 0.5, scale * excess.high);
  return abs(x) < 0x1p-54 ? x : (sum.high + (sum.low + scale * excess.low)) * 2;
}

MOTE_NOINLINE Doubles log(Doubles x) {
  const auto [n, f] = reduce_log(x);
  // log(1 + f) = 2 atanh(s), and 2s = f - s f. The fit is for s within 0.172 of zero.
  const Doubles s = f / (f + 2);
  const Doubles z = s * s;
  const Doubles tail = z * polynomial(z, 0.666666666666667, 0.3999999999989819, 0.28571428626570206, 0.2222221103781659,
                                      0.18182896183483085, 0.15331487235865734, 0.14619343453512615);
  const Doubles result = n * kLn2High + (f - (s * (f - tail) - n * kLn2Low));
  const auto is_special = ~((x > 0) & (x < kInfinity));
  if (!any(is_special)) return result;
  return is_special ? (x == 0 ? splat(-kInfinity) : x < 0 ? splat(kNaN) : x) : result;
}

Doubles log1p(Doubles x) {
  const Doubles sum = 1 + x;
  const Doubles correction = (x - (sum - 1)) / sum;
  return sum == 1 ? x : log(sum) + (correction == correction ? correction : Doubles{});
}

Doubles pow(Doubles x, Doubles y) {
  // Squares are common, and one product is correctly rounded.
  if (!any(y != 2)) return x * x;
  const Wide logarithm = wide_log(abs(x));
  const Wide product = exact_product(logarithm.high, y);
  // Where the low part is not small, the result is zero or infinite without it.
  Doubles power = wide_exp(product.high, clamp(product.low + logarithm.low * y, -0x1p-20, 0x1p-20));
  if (any(~((x > 0) & (x < kInfinity) & (abs(y) < 0x1p64)))) power = finish_power<double>(x, y, power);
  return y == 2 ? x * x : power;
}

Doubles tanh(Doubles x) {
  const Doubles m = expm1(-2 * abs(x));
  return with_sign_of(m / (2 + m), x);
}

Doubles erf(Doubles x) {
  const Doubles size = clamp(abs(x), 0, 6);
  const Doubles square = size * size;
  // erf(x) / x - 1 on [0, 1], and erfc(x) e^(x²) on [1, 6].
  const Doubles near =
      polynomial(square, 0.12837916709551256, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777,
                 0.0052239776071164225, -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05,
                 1.6447424703317362e-06, -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10);
  const Doubles far =
      polynomial((size - 3) / (size + 3), 0.17900115118138996, -0.32623356004303716, 0.24560380171233195,
                 -0.15011593650078744, 0.07166583719774874, -0.024392499318273194, 0.004269136347508256,
                 0.0007077464443901538, -0.0005970623517093284, 4.525472635483354e-05, 6.406182073530546e-05,
                 -1.284889451252353e-05, -8.008021319412685e-06, 2.023603179641757e-06, 1.2801900862962662e-06);
  return with_sign_of(size < 1 ? size + size * near : 1 - exp(-square) * far, x);
}

}  // namespace mote::f64
