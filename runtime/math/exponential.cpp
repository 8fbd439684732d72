#include "runtime/math/exponential.h"

#include "runtime/math/power.h"

namespace mote::f64 {
namespace {

MOTE_NOINLINE Doubles wide_exp(Doubles x, Doubles x_low) { return exp_of_sum(x, x_low); }

// Dekker's product, from halves whose products are exact.
MOTE_INLINE Wide exact_product(Doubles a, Doubles b) {
  const auto upper_half = [](Doubles x) { return from_bits((bits_of(x) + 0x4000000U) & ~uint64_t{0x7ffffff}); };
  const Doubles a1 = upper_half(a), a2 = a - a1;
  const Doubles b1 = upper_half(b), b2 = b - b1;
  const Doubles product = a * b;
  return {product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2};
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

MOTE_NOINLINE Doubles expm1(Doubles x) {
  // Half the scale, since all of it overflows a little before the result does.
  const auto [exponent, excess] = reduce_exp(clamp(x, -40, 710), -Doubles{}, 1022);
  const Doubles scale = from_bits(exponent << 52);
  const Wide sum = exact_sum(scale - 0.5, scale * excess.high);
  return abs(x) < 0x1p-54 ? x : (sum.high + (sum.low + scale * excess.low)) * 2;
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
  return with_sign_of(size < 1 ? size + size * near : 1 - wide_exp(-square, Doubles{}) * far, x);
}

}  // namespace mote::f64
