// Element functions against plain C++, on every pair of special values, in every lane and every length of tail.
#include <limits>

#include "tests/support/element_call.h"

namespace mote::testing {
namespace {

using Wide = __int128;

template <class T>
std::vector<T> specials() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    std::vector<T> values = {0,
                             Limits::denorm_min(),
                             0.5,
                             1,
                             2.5,
                             Limits::max(),
                             Limits::infinity(),
                             Limits::quiet_NaN(),
                             Limits::signaling_NaN()};
    for (size_t i = values.size(); i-- > 0;) values.push_back(-values[i]);
    return values;
  } else {
    return {0,
            1,
            2,
            7,
            63,
            64,
            T(-1),
            T(-2),
            T(-7),
            Limits::max(),
            Limits::max() / 2 + 1,
            Limits::min(),
            Limits::min() + 1};
  }
}

// Lengths that end in the unrolled loop, in the plain one, and in each size of tail.
constexpr size_t kLengths[] = {1, 2, 3, 4, 23};

template <class Result, class T, class Oracle>
void check(const std::string& slot, const Oracle& oracle, float alpha = 0, float beta = 0) {
  const Slot& function = element_slot(slot);
  const std::vector<T> seconds = function.types[2] == Type::kUndefined ? std::vector<T>{1} : specials<T>();
  for (const T a : specials<T>()) {
    for (const T b : seconds) {
      for (const size_t length : kLengths) {
        std::vector<T> x(length, 3), y(length, 2);
        std::vector<Result> out(length + 1, 77);
        for (size_t place = 0; place < length; ++place) {
          x[place] = a;
          y[place] = b;
          function.apply(out.data(), x.data(), y.data(), nullptr, length, alpha, beta);
          for (size_t i = 0; i < length; ++i) {
            const auto expected = static_cast<Result>(oracle(x[i], y[i]));
            if (identical(out[i], expected)) continue;
            FAIL() << slot << "(" << x[i] << ", " << y[i] << ") at " << i << " of " << length << " is " << +out[i]
                   << ", not " << +expected;
          }
          x[place] = 3;
          y[place] = 2;
        }
        ASSERT_EQ(out[length], Result{77}) << slot;
      }
    }
  }
}

template <class T>
void check_order(const std::string& suffix) {
  check<uint8_t, T>("less_" + suffix, [](T a, T b) { return a < b; });
  check<uint8_t, T>("less_equal_" + suffix, [](T a, T b) { return a <= b; });
  check<T, T>("max_" + suffix, [](T a, T b) { return std::isnan(b) ? b : std::max(a, b); });
  check<T, T>("min_" + suffix, [](T a, T b) { return std::isnan(b) ? b : std::min(a, b); });
}

// `Exact` is wide enough for integers not to overflow.
template <class T, class Exact>
void check_arithmetic(const std::string& suffix) {
  check_order<T>(suffix);
  check<uint8_t, T>("equal_" + suffix, [](T a, T b) { return a == b; });
  check<T, T>("add_" + suffix, [](Exact a, Exact b) { return a + b; });
  check<T, T>("sub_" + suffix, [](Exact a, Exact b) { return a - b; });
  check<T, T>("mul_" + suffix, [](Exact a, Exact b) { return a * b; });
  check<T, T>("div_" + suffix, [](Exact a, Exact b) { return std::is_integral_v<T> && b == 0 ? 0 : a / b; });
}

template <class T>
void check_floats(const std::string& suffix) {
  check_arithmetic<T, T>(suffix);
  check<T, T>("neg_" + suffix, [](T x, T) { return -x; });
  check<T, T>("abs_" + suffix, [](T x, T) { return std::abs(x); });
  check<T, T>("floor_" + suffix, [](T x, T) { return std::floor(x); });
  check<T, T>("ceil_" + suffix, [](T x, T) { return std::ceil(x); });
  check<T, T>("round_" + suffix, [](T x, T) { return std::nearbyint(x); });
  check<T, T>("sqrt_" + suffix, [](T x, T) { return std::sqrt(x); });
}

TEST(ElementFunction, Float32) { check_floats<float>("f32"); }

TEST(ElementFunction, Float64) {
  check_floats<double>("f64");
  check<double, double>("rem_f64", [](double a, double b) { return std::fmod(a, b); });
}

TEST(ElementFunction, IntegersWrapAndNeverTrap) {
  check_arithmetic<int32_t, Wide>("i32");
  check_arithmetic<int64_t, Wide>("i64");
  check<int64_t, int64_t>("rem_i64", [](Wide a, Wide b) { return b == 0 ? 0 : a % b; });
  check<int64_t, int64_t>("mod_i64", [](Wide a, Wide b) { return b == 0 ? 0 : (a % b + b) % b; });
  check<int64_t, int64_t>("and_i64", [](Wide a, Wide b) { return a & b; });
  check<int64_t, int64_t>("or_i64", [](Wide a, Wide b) { return a | b; });
  check<int64_t, int64_t>("xor_i64", [](Wide a, Wide b) { return a ^ b; });
  check<int64_t, int64_t>("shift_left_i64", [](Wide a, Wide b) { return a << (b < 0 || b > 64 ? 64 : b); });
  check<int64_t, int64_t>("shift_right_i64", [](Wide a, Wide b) { return a >> (b < 0 || b > 64 ? 64 : b); });
  check_order<uint64_t>("u64");
  check<uint64_t, uint64_t>("div_u64", [](Wide a, Wide b) { return b == 0 ? 0 : a / b; });
  check<uint64_t, uint64_t>("rem_u64", [](Wide a, Wide b) { return b == 0 ? 0 : a % b; });
  check<uint64_t, uint64_t>("shift_right_u64", [](Wide a, Wide b) { return a >> (b > 64 ? 64 : b); });
}

TEST(ElementFunction, IntegerPowers) {
  using Integers = std::vector<int64_t>;
  EXPECT_EQ(apply<int64_t>("pow_i64", Integers{3, -2, 0, 0, 2, 2, -1, -1, 1},
                           Integers{39, 63, 0, -1, 64, -1, -3, INT64_MIN, -5}),
            (Integers{4052555153018976267, INT64_MIN, 1, 0, 0, 0, -1, 1, 1}));
}

TEST(ElementFunction, ActivationsKeepNaN) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto gate = [](float x, float) { return std::clamp(x * 0.2f + 0.5f, 0.0f, 1.0f); };
  check<float, float>("clamp_f32", [](float x, float) { return x < 0 ? 0 : x; }, 0, kInfinity);
  check<float, float>("clamp_f32", [](float x, float) { return std::clamp(x, -1.0f, 2.0f); }, -1, 2);
  check<float, float>("clamp_f32", [](float x, float) { return x != x ? x : 1; }, 2, 1);
  check<float, float>("affine_f32", [](float x, float) { return x * 0 + 1; }, 0, 1);
  check<float, float>("leaky_relu_f32", [](float x, float) { return x < 0 ? x * 0.25f : x; }, 0.25f);
  check<float, float>("prelu_f32", [](float x, float slope) { return x < 0 ? x * slope : x; });
  check<float, float>("hard_sigmoid_f32", gate, 0.2f, 0.5f);
  check<float, float>("hard_swish_f32", [&](float x, float) { return x * gate(x, 0); }, 0.2f, 0.5f);
}

// accuracy_test.cpp checks these functions' values. Here a value must not depend on its place or its neighbours.
TEST(ElementFunction, LanesAreIndependent) {
  for (const char* slot :
       {"exp_f32", "expm1_f32", "log_f32", "sin_f32", "cos_f32", "tanh_f32", "erf_f32", "sigmoid_f32", "swish_f32",
        "softplus_f32", "gelu_f32", "gelu_tanh_f32", "round_f16_f32", "round_bf16_f32"}) {
    const Slot& function = element_slot(slot);
    const auto alone = [&](float x, float) {
      function.apply(&x, &x, nullptr, nullptr, 1, 1, 0);
      return x;
    };
    check<float, float>(slot, alone, 1);
  }
}

TEST(ElementFunction, WhereMovesBits) {
  const std::vector<uint32_t> patterns = {0x7f800001, 0xff800000, 0x80000000, 0x00000001, 0xffffffff, 0x7f800000, 0};
  for (size_t length = 0; length < 12; ++length) {
    std::vector<uint8_t> condition;
    std::vector<uint32_t> if_true, if_false, expected;
    for (size_t i = 0; i < length; ++i) {
      condition.push_back((i + length) % 3 * 64);
      if_true.push_back(patterns[i % patterns.size()]);
      if_false.push_back(patterns[(i + 2) % patterns.size()]);
      expected.push_back(condition[i] ? if_true[i] : if_false[i]);
    }
    EXPECT_EQ(apply<uint32_t>("where_f32", condition, if_true, if_false), expected);
  }
}

TEST(ElementFunction, AnyBoolButZeroIsTrue) {
  using Bools = std::vector<uint8_t>;
  const Bools a = {0, 0, 2, 2, 255}, b = {0, 4, 0, 4, 1};
  EXPECT_EQ(apply<uint8_t>("and_bool", a, b), (Bools{0, 0, 0, 1, 1}));
  EXPECT_EQ(apply<uint8_t>("or_bool", a, b), (Bools{0, 1, 1, 1, 1}));
  EXPECT_EQ(apply<uint8_t>("xor_bool", a, b), (Bools{0, 1, 1, 0, 0}));
  EXPECT_EQ(apply<uint8_t>("not_bool", a), (Bools{1, 1, 0, 0, 0}));
  EXPECT_EQ(apply<int32_t>("cast_bool_i32", a), (std::vector<int32_t>{0, 0, 1, 1, 1}));
}

TEST(ElementFunction, ResultMayOverwriteAWiderOperand) {
  std::vector<float> x(23);
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 5) - 1.5f;
  const std::vector<float> y(x.size(), 0.25f);
  for (const char* name : {"add_f32", "exp_f32", "less_f32", "cast_f32_f16", "cast_f32_i32", "cast_f32_e5m2"}) {
    const Slot& slot = element_slot(name);
    std::vector<float> apart(x.size()), shared = x;
    slot.apply(apart.data(), x.data(), y.data(), nullptr, x.size(), 0, 0);
    slot.apply(shared.data(), shared.data(), y.data(), nullptr, x.size(), 0, 0);
    EXPECT_EQ(std::memcmp(apart.data(), shared.data(), x.size() * size_of(slot.types[0])), 0) << name;
  }
}

}  // namespace
}  // namespace mote::testing
