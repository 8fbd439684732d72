// Measures the elementary functions against the C library in higher precision, and prints the figures that
// docs/numerics.md states. MOTE_SWEEP_STRIDE=1 visits every float32.
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <numbers>
#include <random>

#include "runtime/math/float64.h"
#include "tests/support/element_call.h"

namespace mote::testing {
namespace {

constexpr double kLimit = 4;
constexpr double kWrongKind = std::numeric_limits<double>::infinity();

// The error in units of the last place of the exact value, or of `scale` if that is larger. A NaN, an infinity or the
// sign of an exact zero must be right.
template <class T, class Exact>
double error_of(T found, Exact exact, Exact scale = 0) {
  const auto nearest = static_cast<T>(exact);
  if (!std::isfinite(nearest) || !std::isfinite(found)) return identical(found, nearest) ? 0 : kWrongKind;
  if (exact == 0 && scale == 0) return identical(found, nearest) ? 0 : kWrongKind;
  using Limits = std::numeric_limits<T>;
  const int exponent = std::max(std::ilogb(std::max(std::abs(exact), scale)), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(found - exact), Limits::digits - 1 - exponent));
}

template <class T>
std::vector<T> edges() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {0,
                           Limits::denorm_min(),
                           Limits::min(),
                           0.5,
                           1,
                           2,
                           3,
                           Limits::max(),
                           Limits::infinity(),
                           Limits::quiet_NaN(),
                           Limits::signaling_NaN()};
  // Where exp overflows and underflows, and where sin and cos cancel most.
  for (const T centre : {std::log(Limits::max()), std::log(Limits::min()), std::log(Limits::denorm_min()), T{1}}) {
    values.insert(values.end(), {std::nextafter(centre, T{-1000}), centre, std::nextafter(centre, T{1000})});
  }
  for (const int n : {1, 2, 3, 29, 161, 322, 4073, 4075, 1000000})
    values.push_back(static_cast<T>(n * std::numbers::pi / 2));
  for (size_t i = values.size(); i-- > 0;) values.push_back(-values[i]);
  return values;
}

struct Function {
  const char* slot;
  double (*exact)(double);
  // For x times a gate, whose tail is ill-conditioned: the error is in units of x's last place.
  bool relative_to_input = false;
};

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

const Function kFunctions[] = {
    {"exp_f32", [](double x) { return std::exp(x); }},
    {"expm1_f32", [](double x) { return std::expm1(x); }},
    {"log_f32", [](double x) { return std::log(x); }},
    {"sin_f32", [](double x) { return std::sin(x); }},
    {"cos_f32", [](double x) { return std::cos(x); }},
    {"log1p_f32", [](double x) { return std::log1p(x); }},
    {"tan_f32", [](double x) { return std::tan(x); }},
    {"asin_f32", [](double x) { return std::asin(x); }},
    {"acos_f32", [](double x) { return std::acos(x); }},
    {"atan_f32", [](double x) { return std::atan(x); }},
    {"tanh_f32", [](double x) { return std::tanh(x); }},
    {"erf_f32", [](double x) { return std::erf(x); }},
    {"sigmoid_f32", logistic},
    {"softplus_f32", [](double x) { return x > 50 ? x : std::log1p(std::exp(x)); }},
    {"swish_f32", [](double x) { return x * logistic(x); }, true},
    {"gelu_f32", [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }, true},
    {"gelu_tanh_f32",
     [](double x) { return x * logistic(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x)); }, true},
};

TEST(Accuracy, Float32) {
  const char* setting = std::getenv("MOTE_SWEEP_STRIDE");
  const uint64_t stride = setting != nullptr ? std::max(1ULL, std::strtoull(setting, nullptr, 10)) : 8191;
  for (const Function& function : kFunctions) {
    double worst = 0;
    float worst_at = 0;
    std::vector<float> x = edges<float>();
    for (uint64_t bits = 0; bits >> 32 == 0; x.clear()) {
      for (; bits >> 32 == 0 && x.size() < 4096; bits += stride)
        x.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
      const std::vector<float> y = apply<float, float>(function.slot, x, {}, {}, 1);
      for (size_t i = 0; i < x.size(); ++i) {
        const double error =
            error_of<float, double>(y[i], function.exact(x[i]), function.relative_to_input ? std::abs(x[i]) : 0);
        if (error > worst) worst_at = x[i];
        worst = std::max(worst, error);
      }
    }
    std::printf("%-14s %.2f ULP at %.9g\n", function.slot, worst, worst_at);
    EXPECT_LE(worst, kLimit) << function.slot << " at " << worst_at;
  }
}

// Mostly of moderate size, where the functions vary; otherwise any bits.
std::vector<double> random_doubles(uint64_t seed, size_t count) {
  std::mt19937_64 random(seed);
  std::vector<double> values;
  while (values.size() < count) {
    const uint64_t bits = random();
    const int exponent = static_cast<int>(random() % 16) - 68;
    values.push_back(values.size() % 4 == 0 ? std::bit_cast<double>(bits)
                                            : std::ldexp(static_cast<int64_t>(bits), exponent));
  }
  return values;
}

using Long = long double;

TEST(Accuracy, Float64) {
  const std::pair<const char*, Long (*)(Long, Long)> functions[] = {
      {"exp_f64", [](Long x, Long) { return std::exp(x); }},
      {"expm1_f64", [](Long x, Long) { return std::expm1(x); }},
      {"log_f64", [](Long x, Long) { return std::log(x); }},
      {"log1p_f64", [](Long x, Long) { return std::log1p(x); }},
      {"sin_f64", [](Long x, Long) { return std::sin(x); }},
      {"cos_f64", [](Long x, Long) { return std::cos(x); }},
      {"atan_f64", [](Long x, Long) { return std::atan(x); }},
      {"tanh_f64", [](Long x, Long) { return std::tanh(x); }},
      {"erf_f64", [](Long x, Long) { return std::erf(x); }},
      // Libraries disagree on pow of a signalling NaN, so the additions quieten it.
      {"pow_f64", [](Long x, Long y) { return std::pow(x != x ? x + 1 : x, y != y ? y + 1 : y); }},
  };
  std::vector<double> x = random_doubles(1, 40000);
  std::vector<double> y = random_doubles(2, x.size());
  for (const double a : edges<double>()) {
    for (const double b : edges<double>()) {
      x.push_back(a);
      y.push_back(b);
    }
  }
  // The double nearest of all to a multiple of pi/2, and a power that magnifies the logarithm's error most.
  x.insert(x.end(), {std::ldexp(6381956970095103.0, 797), 1.41});
  y.insert(y.end(), {1, 2060});
  for (const auto& [slot, exact] : functions) {
    const std::vector<double> found = apply<double>(slot, x, y);
    double worst = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      const double error = error_of(found[i], exact(x[i], y[i]));
      ASSERT_LE(error, kLimit) << slot << " at " << x[i] << ", " << y[i];
      worst = std::max(worst, error);
    }
    std::printf("%-14s %.2f ULP\n", slot, worst);
  }
}

TEST(Accuracy, Float32Powers) {
  std::vector<float> x, y;
  for (const float a : edges<float>()) {
    for (const float b : edges<float>()) {
      x.push_back(a);
      y.push_back(b);
    }
  }
  // Any base, and bases near 1, with exponents that spread the results over the whole range and a little beyond.
  std::mt19937 random(5);
  while (x.size() < 200000) {
    const auto bits = static_cast<uint32_t>(random());
    x.push_back(std::bit_cast<float>(x.size() % 2 == 0 ? bits >> 1 : 0x3f000000 + (bits >> 8)));
    const float exponent = (static_cast<float>(random() % 29000) / 100 - 155) / std::log2(x.back());
    y.push_back(x.size() % 8 < 2 ? std::round(exponent) : exponent);
    if (x.size() % 16 == 0) x.back() = -x.back();
  }
  const std::vector<float> found = apply<float>("pow_f32", x, y);
  double worst = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const auto quiet = [](double value) { return std::isnan(value) ? NAN : value; };
    const double error = error_of<float, double>(found[i], std::pow(quiet(x[i]), quiet(y[i])));
    ASSERT_LE(error, kLimit) << x[i] << " to the power " << y[i];
    worst = std::max(worst, error);
  }
  std::printf("%-14s %.2f ULP\n", "pow_f32", worst);
}

TEST(Accuracy, ExactFunctionsAreExact) {
  std::vector<double> x = random_doubles(3, 50000);
  for (const double edge : edges<double>()) x.insert(x.end(), {edge, edge * 0x1p-30, edge + 0x1p51});
  const std::vector<double> y = random_doubles(4, x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_PRED2(identical<double>, f64::soft_sqrt(x[i]), std::sqrt(x[i]));
    ASSERT_PRED2(identical<double>, f64::fmod(x[i], y[i]), std::fmod(x[i], y[i]));
    ASSERT_PRED2(identical<double>, f64::fmod(y[i], x[i]), std::fmod(y[i], x[i]));
    ASSERT_PRED2(identical<double>, f64::floor(x[i]), std::floor(x[i]));
    ASSERT_PRED2(identical<double>, f64::ceil(x[i]), std::ceil(x[i]));
    ASSERT_PRED2(identical<double>, f64::round(x[i]), std::nearbyint(x[i]));
  }
}

// Integer results of Pow are truncated, so an error of half a unit would show.
TEST(Accuracy, WholePowersAreExact) {
  const auto pow = [](double x, double y) { return f64::pow(f64::splat(x), f64::splat(y))[0]; };
  for (int base = 2; base < 300; ++base) {
    double power = base;
    for (int exponent = 1; power < 0x1p53; ++exponent, power *= base) ASSERT_EQ(pow(base, exponent), power);
    ASSERT_EQ(pow(base * base, 0.5), base);
  }
}

TEST(Accuracy, WholeFloat32PowersAreExact) {
  std::vector<float> bases, exponents, powers;
  for (int base = 2; base < 4096; ++base) {
    double power = 1;
    for (int exponent = 0; power <= 0x1p24; ++exponent, power *= base) {
      bases.push_back(static_cast<float>(base));
      exponents.push_back(static_cast<float>(exponent));
      powers.push_back(static_cast<float>(power));
    }
  }
  EXPECT_EQ(apply<float>("pow_f32", bases, exponents), powers);
}

}  // namespace
}  // namespace mote::testing
