// Every code of every narrow float type, and every boundary between two codes. The oracle is a table of values worked
// out from the format's definition, searched for the nearest.
#include <bit>
#include <limits>
#include <numeric>

#include "runtime/simd/half.h"
#include "tests/support/element_call.h"

namespace mote::testing {
namespace {

using Floats = std::vector<float>;

enum class Specials : uint8_t { kIeee, kNaNOnly, kNaNForNegativeZero, kNone };

struct Format {
  std::string name;
  int exponent_bits, fraction_bits, bias;
  Specials specials;

  uint32_t sign() const { return 1U << (exponent_bits + fraction_bits); }
  // The first code that is not a finite, positive number.
  uint32_t end() const {
    return sign() - (specials == Specials::kIeee ? 1U << fraction_bits : specials == Specials::kNaNOnly ? 1 : 0);
  }
  // As if every code were finite.
  double size(uint32_t code) const {
    const int exponent = static_cast<int>(code >> fraction_bits);
    const double fraction = std::ldexp(code % (1U << fraction_bits), -fraction_bits);
    return exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
  }
  float value(uint32_t code) const {
    if (specials == Specials::kNaNForNegativeZero && code == sign()) return kNaN;
    if (code >= sign()) return -value(code - sign());
    if (code < end()) return static_cast<float>(size(code));
    return specials == Specials::kIeee && code == end() ? kInfinity : kNaN;
  }
};

const Format kF16 = {"f16", 5, 10, 15, Specials::kIeee};
const Format kBF16 = {"bf16", 8, 7, 127, Specials::kIeee};
const Format kByteFormats[] = {{"e4m3fn", 4, 3, 7, Specials::kNaNOnly},
                               {"e4m3fnuz", 4, 3, 8, Specials::kNaNForNegativeZero},
                               {"e5m2", 5, 2, 15, Specials::kIeee},
                               {"e5m2fnuz", 5, 2, 16, Specials::kNaNForNegativeZero},
                               {"e2m1", 2, 1, 1, Specials::kNone}};

// Floats on and beside each value and each midpoint, with what they must become.
std::pair<Floats, Floats> roundings(const Format& format, bool saturate) {
  Floats inputs, expected;
  const float largest = format.value(format.end() - 1);
  const float beyond = saturate || format.specials == Specials::kNone ? largest
                       : format.specials == Specials::kIeee           ? kInfinity
                                                                      : kNaN;
  const auto add = [&](float x, uint32_t code) {
    const float size = code < format.end() ? format.value(code) : beyond;
    const bool has_one_zero = format.specials == Specials::kNaNForNegativeZero;
    inputs.insert(inputs.end(), {x, -x});
    expected.insert(expected.end(), {size, has_one_zero && size == 0 ? size : -size});
  };
  for (uint32_t code = 0; code < format.end(); ++code) {
    const auto middle = static_cast<float>((format.size(code) + format.size(code + 1)) / 2);
    add(format.value(code), code);
    add(std::nextafter(format.value(code), kInfinity), code);
    add(std::nextafter(middle, 0.0f), code);
    add(middle, code + code % 2);
    add(std::nextafter(middle, kInfinity), code + 1);
  }
  for (float huge = largest * 2; huge < kInfinity; huge *= 2) add(huge, format.end());
  add(std::numeric_limits<float>::max(), format.end());
  add(kInfinity, format.end());
  for (const uint32_t bits : {0x7f800001U, 0xff800001U, 0x7fc00000U, 0x7fffffffU, 0xffffffffU}) {
    inputs.push_back(std::bit_cast<float>(bits));
    expected.push_back(format.specials == Specials::kNone ? -0.0f : kNaN);
  }
  // So that the cases above go through the vector loops, not the tail.
  for (int i = 0; i < 4; ++i) add(0, 0);
  return {inputs, expected};
}

template <class Code>
void check_widening(const Format& format) {
  std::vector<Code> codes(2 * format.sign());
  std::iota(codes.begin(), codes.end(), 0);
  const Floats found = apply<float>("cast_" + format.name + "_f32", codes);
  for (const Code code : codes)
    ASSERT_PRED2(identical<float>, found[code], format.value(code)) << format.name << " " << +code;
}

template <class Code>
void check_narrowing(const Format& format, bool saturate) {
  const auto [inputs, expected] = roundings(format, saturate);
  const auto codes = apply<Code, float>("cast_f32_" + format.name, inputs, {}, {}, saturate ? 1 : 0);
  for (size_t i = 0; i < inputs.size(); ++i) {
    ASSERT_PRED2(identical<float>, format.value(codes[i]), expected[i]) << format.name << " of " << inputs[i];
  }
}

TEST(Cast, Halves) {
  for (const Format& format : {kF16, kBF16}) {
    check_widening<uint16_t>(format);
    check_narrowing<uint16_t>(format, false);
    const auto [inputs, expected] = roundings(format, false);
    const Floats rounded = apply<float>("round_" + format.name + "_f32", inputs);
    for (size_t i = 0; i < inputs.size(); ++i) ASSERT_PRED2(identical<float>, rounded[i], expected[i]) << inputs[i];
  }
}

// What boards run.
TEST(Cast, Float16InIntegerArithmetic) {
  for (uint32_t code = 0; code < 0x10000; ++code) {
    ASSERT_PRED2(identical<float>, widen_f16(static_cast<uint16_t>(code)), kF16.value(code));
  }
  const auto [inputs, expected] = roundings(kF16, false);
  for (size_t i = 0; i < inputs.size(); ++i)
    ASSERT_PRED2(identical<float>, kF16.value(narrow_f16(inputs[i])), expected[i]);
}

TEST(Cast, Float8AndFloat4) {
  for (const Format& format : kByteFormats) {
    check_widening<uint8_t>(format);
    check_narrowing<uint8_t>(format, false);
    check_narrowing<uint8_t>(format, true);
  }
}

TEST(Cast, PowersOfTwo) {
  using Codes = std::vector<uint8_t>;
  const auto narrow = [](const Floats& x, float saturate, float direction) {
    return apply<uint8_t, float>("cast_f32_e8m0", x, {}, {}, saturate, direction);
  };
  for (uint8_t code = 0; code < 254; ++code) {
    const float power = std::ldexp(1.0f, code - 127);
    const auto next = static_cast<uint8_t>(code + 1);
    const Floats x = {power, std::nextafter(power, kInfinity), std::nextafter(power * 1.5f, 0.0f), power * 1.5f,
                      power * 2};
    ASSERT_EQ(apply<float>("cast_e8m0_f32", Codes{code, next}), (Floats{power, power * 2}));
    ASSERT_EQ(narrow(x, 1, 1), (Codes{code, next, next, next, next}));
    ASSERT_EQ(narrow(x, 0, 0), (Codes{code, code, code, next, next}));
    ASSERT_EQ(narrow(x, 1, -1), (Codes{code, code, code, code, next}));
  }
  const Floats outside = {0, 0x1p-130f, 0x1.2p127f, kInfinity, kNaN};
  EXPECT_EQ(narrow(outside, 1, 1), (Codes{0, 0, 254, 254, 255}));
  EXPECT_EQ(narrow(outside, 0, 0), Codes(5, 255));
  EXPECT_TRUE(std::isnan(apply<float>("cast_e8m0_f32", Codes{255})[0]));
}

TEST(Cast, FloatsToIntegersSaturate) {
  const Floats x = {kNaN, kInfinity, -kInfinity, 0x1p31f, -0x1p31f, 0x1.fffffep30f, -1.9f, 0x1p63f, kNaN};
  EXPECT_EQ(apply<int32_t>("cast_f32_i32", x),
            (std::vector<int32_t>{0, INT32_MAX, INT32_MIN, INT32_MAX, INT32_MIN, 0x7fffff80, -1, INT32_MAX, 0}));
  const std::vector<int64_t> expected = {0, INT64_MAX, INT64_MIN, 0x80000000, INT32_MIN, 0x7fffff80, -1, INT64_MAX, 0};
  const std::vector<double> wide(x.begin(), x.end());
  EXPECT_EQ(apply<int64_t>("cast_f32_i64", x), expected);
  EXPECT_EQ(apply<int64_t>("cast_f64_i64", wide), expected);
  EXPECT_EQ(apply<uint64_t>("cast_f64_u64", wide),
            (std::vector<uint64_t>{0, UINT64_MAX, 0, 0x80000000, 0, 0x7fffff80, 0, uint64_t{1} << 63, 0}));
}

}  // namespace
}  // namespace mote::testing
