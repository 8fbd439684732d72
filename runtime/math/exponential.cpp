#include "runtime/math/float64.h"
#include "runtime/math/series.h"
#include "runtime/simd/vector.h"

namespace mote::f64 {
namespace {

// ln 2 in two parts. The first is short enough for its products with exponents to be exact.
constexpr double kLn2High = 0x1.62e42ffp-1;
constexpr double kLn2Low = -0x1.718432a1b0e26p-35;

// (e^r - 1 - r) / r², and (2 atanh s - 2s - 2s³/3) / s⁵ as a series in s².
constexpr Series<13> kExpTail([](int n) { return 1 / factorial(n + 2); });
constexpr Series<12> kLogTail([](int n) { return 2.0 / (2 * n + 5); });

// An unevaluated sum, with about twice a double's digits.
struct Wide {
  double high;
  double low;
};

Wide exact_sum(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

// Dekker's product, from halves whose products are exact.
MOTE_NOINLINE Wide exact_product(double a, double b) {
  const auto upper_half = [](double x) {
    const double spread = x * (0x1p27 + 1);
    return spread - (spread - x);
  };
  const double a1 = upper_half(a), a2 = a - a1;
  const double b1 = upper_half(b), b2 = b - b1;
  const double product = a * b;
  return {product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2};
}

double power_of_two(int n) { return bit_cast<double>(static_cast<uint64_t>(n + 1023) << 52); }

// e^x = 2^n (1 + excess).
struct ReducedExp {
  int n;
  Wide excess;
};

ReducedExp reduce_exp(Wide x) {
  const double n = round(x.high * 1.4426950408889634);
  const Wide r = exact_sum(x.high - n * kLn2High, x.low - n * kLn2Low);
  return {static_cast<int>(n), {r.high, (r.low + r.low * r.high) + r.high * r.high * kExpTail(r.high)}};
}

double wide_exp(Wide x) {
  if (!(x.high < 710)) return x.high + kInfinity;
  if (x.high < -746) return 0;
  const auto [n, excess] = reduce_exp(x);
  const Wide sum = exact_sum(1, excess.high);
  return (sum.high + (sum.low + excess.low)) * power_of_two(n / 2) * power_of_two(n - n / 2);
}

// For a positive, finite x. The extra digits are for pow, which multiplies the error by up to 745.
Wide wide_log(double x) {
  constexpr uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  const bool subnormal = x < 0x1p-1022;
  const uint64_t moved = bit_cast<uint64_t>(subnormal ? x * 0x1p52 : x) - kRootHalf;
  const double n = static_cast<int>(static_cast<int64_t>(moved) >> 52) - (subnormal ? 52 : 0);
  const double f = bit_cast<double>((moved & 0xfffffffffffff) + kRootHalf) - 1;

  // log(1 + f) = 2 atanh(s), where s = f / (2 + f).
  const Wide divisor = exact_sum(2, f);
  const double s = f / divisor.high;
  const Wide back = exact_product(s, divisor.high);
  const double s_low = (((f - back.high) - back.low) - s * divisor.low) / divisor.high;

  constexpr Wide kTwoThirds = {2.0 / 3, 0x1p-53 / 3};
  const Wide square = exact_product(s, s);
  const Wide cube = exact_product(square.high, s);
  const Wide cubic = exact_product(cube.high, kTwoThirds.high);
  const double cubic_low = cubic.low + cube.high * kTwoThirds.low + (cube.low + square.low * s) * kTwoThirds.high;
  const double small = cubic_low + 2 * s_low / (1 - square.high) + cube.high * square.high * kLogTail(square.high);

  const Wide first = exact_sum(n * kLn2High, 2 * s);
  const Wide second = exact_sum(first.high, cubic.high);
  return exact_sum(second.high, first.low + second.low + n * kLn2Low + small);
}

}  // namespace

double exp(double x) { return wide_exp({x, 0}); }

double expm1(double x) {
  if (x == 0) return x;
  if (!(abs(x) < 40)) return exp(x) - 1;
  const auto [n, excess] = reduce_exp({x, 0});
  const double scale = power_of_two(n);
  const Wide sum = exact_sum(scale - 1, scale * excess.high);
  return sum.high + (sum.low + scale * excess.low);
}

double log(double x) {
  if (x == 0) return -kInfinity;
  if (x < 0) return kNaN;
  return x < kInfinity ? wide_log(x).high : x;
}

double log1p(double x) {
  const Wide sum = exact_sum(1, x);
  if (sum.high == 1) return x;
  if (!(sum.high > 0 && sum.high < kInfinity)) return log(sum.high);
  return log(sum.high) + sum.low / sum.high;
}

double pow(double x, double y) {
  if (y == 0 || x == 1) return 1;
  if (x != x || y != y) return kNaN;
  const double size = abs(x);
  const bool whole = round(y) == y;
  if (x < 0 && size < kInfinity && !whole) return kNaN;
  const double sign = whole && round(y / 2) != y / 2 ? with_sign_of(1, x) : 1;
  if (size == 1) return sign;
  // No other base is near enough to 1 to survive such an exponent.
  if (size == 0 || size == kInfinity || abs(y) > 0x1p64) return sign * ((size > 1) == (y > 0) ? kInfinity : 0);
  const Wide logarithm = wide_log(size);
  const Wide product = exact_product(logarithm.high, y);
  return sign * wide_exp({product.high, product.low + logarithm.low * y});
}

double tanh(double x) {
  const double m = expm1(-2 * abs(x));
  return with_sign_of(m / (2 + m), x);
}

double erf(double x) {
  static constexpr Series<18> kNearZero([](int n) { return 1 / (factorial(n + 1) * (2 * n + 3)); });
  constexpr double kTwoOverRootPi = 1.1283791670955126;
  const double size = abs(x);
  const double square = x * x;
  if (!(size >= 1)) return with_sign_of(kTwoOverRootPi * (size - size * square * kNearZero(-square)), x);
  if (size > 6) return with_sign_of(1, x);
  // Laplace's continued fraction for erfc, from the inside out.
  double fraction = size;
  for (int depth = static_cast<int>(200 / square) + 12; depth > 0; --depth) fraction = size + 0.5 * depth / fraction;
  return with_sign_of(1 - 0.5 * kTwoOverRootPi * exp(-square) / fraction, x);
}

}  // namespace mote::f64
