#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "format/reduction_generated.h"
#include "tests/support/kernel_call.h"

namespace mote::testing {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Small whole numbers, so that sums are exact in any order and bfloat16 holds them.
std::vector<float> whole_numbers(size_t count) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(static_cast<int>(random() % 17) - 8);
  return values;
}

void add_input(KernelCall& call, const std::vector<int32_t>& dims, const std::vector<float>& values, bool narrow) {
  if (!narrow) {
    call.input(dims, values);
    return;
  }
  std::vector<uint16_t> bits;
  bits.reserve(values.size());
  for (const float value : values) bits.push_back(std::bit_cast<uint32_t>(value) >> 16);
  call.input(dims, bits, Type::kBFloat16).widen("cast_bf16_f32");
}

fb::ReduceT middle_axis(fb::Fold fold) {
  fb::ReduceT params;
  params.fold = fold;
  params.begin = 1;
  params.end = 2;
  return params;
}

struct Reducer {
  const char* slot;
  fb::Fold fold;
  float identity;
  float (*combine)(float, float);
};

const Reducer kReducers[] = {
    {"reduce_sum_f32", fb::Fold::Sum, 0, [](float a, float b) { return a + b; }},
    {"reduce_sum_f32", fb::Fold::Mean, 0, [](float a, float b) { return a + b; }},
    {"reduce_max_f32", fb::Fold::Max, -kInfinity, [](float a, float b) { return std::max(a, b); }},
    {"reduce_min_f32", fb::Fold::Min, kInfinity, [](float a, float b) { return std::min(a, b); }},
};

void check_reduction(const Reducer& reducer, int outer, int length, int inner, bool narrow) {
  SCOPED_TRACE(::testing::Message() << reducer.slot << " " << outer << "x" << length << "x" << inner);
  const std::vector<float> x = whole_numbers(static_cast<size_t>(outer) * length * inner);
  KernelCall call(reducer.slot);
  add_input(call, {outer, length, inner}, x, narrow);
  call.output(Type::kFloat32).params(middle_axis(reducer.fold));
  ASSERT_TRUE(call.run()) << call.message();
  const std::vector<float> found = call.result<float>();
  ASSERT_EQ(call.dims(), (std::vector<int32_t>{outer, 1, inner}));
  for (int i = 0; i < outer * inner; ++i) {
    float expected = reducer.identity;
    for (int j = 0; j < length; ++j)
      expected = reducer.combine(expected, x[(i / inner * length + j) * inner + i % inner]);
    if (reducer.fold == fb::Fold::Mean) expected /= static_cast<float>(length);
    ASSERT_TRUE(found[i] == expected || (std::isnan(found[i]) && std::isnan(expected))) << i << ": " << found[i];
  }
}

TEST(Reduce, MatchesTheDefinitionAtEveryRemainder) {
  for (const Reducer& reducer : kReducers) {
    for (const bool narrow : {false, true}) {
      for (int length = 0; length < 36; ++length) check_reduction(reducer, 70, length, 1, narrow);
      for (int inner = 2; inner < 22; ++inner) check_reduction(reducer, 2, 5, inner, narrow);
      for (const int length : {512, 513, 2077}) check_reduction(reducer, 20, length, 1, narrow);
      for (const int length : {0, 32, 33, 65, 300}) {
        for (const int inner : {3, 64, 135}) check_reduction(reducer, 2, length, inner, narrow);
      }
    }
  }
}

TEST(Reduce, KeepsANaNInAnyPosition) {
  for (const Reducer& reducer : kReducers) {
    for (const int inner : {1, 23}) {
      for (int position = 0; position < 39 * inner; position += inner == 1 ? 1 : 5) {
        std::vector<float> x = whole_numbers(size_t{39} * inner);
        x[position] = std::nanf("");
        KernelCall call(reducer.slot);
        call.input({1, 39, inner}, x).output(Type::kFloat32).params(middle_axis(reducer.fold));
        ASSERT_TRUE(call.run()) << call.message();
        for (int i = 0; i < inner; ++i) ASSERT_EQ(std::isnan(call.result<float>()[i]), i == position % inner);
      }
    }
  }
}

TEST(Reduce, WrapsIntegersAndRunsItsEpilogue) {
  KernelCall call("reduce_i64");
  call.input<int64_t>({1, 2, 2}, {INT64_MAX, 3, 2, -4}).input<int64_t>({2}, {10, 20}).program_inputs(1);
  call.instruction("add_i64", 2, {0, 1}).output(Type::kInt64).params(middle_axis(fb::Fold::Product));
  ASSERT_TRUE(call.run()) << call.message();
  EXPECT_EQ(call.result<int64_t>(), (std::vector<int64_t>{8, 8}));
}

TEST(Reduce, RefusesAxesBeyondTheRank) {
  for (const char* slot : {"reduce_sum_f32", "reduce_max_f32"}) {
    KernelCall call(slot);
    call.input<float>({2}, {1, 2}).output(Type::kFloat32).params(middle_axis(fb::Fold::Sum));
    EXPECT_FALSE(call.run());
  }
}

template <class Definition>
void check_rows(const char* slot, const fb::NormalizeT* params, Definition definition) {
  for (const int length : {1, 2, 3, 4, 5, 6, 7, 15, 16, 17, 18, 19, 35, 513, 1100}) {
    for (const bool narrow : {false, true}) {
      const int rows = 9000 / length + 2;
      const std::vector<float> x = whole_numbers(static_cast<size_t>(rows) * length);
      KernelCall call(slot);
      add_input(call, {rows, length}, x, narrow);
      if (params != nullptr) call.params(*params);
      // A wider result takes the path through scratch.
      if (narrow) call.instruction("cast_f32_f64", 1, {0});
      ASSERT_TRUE(call.output(narrow ? Type::kFloat64 : Type::kFloat32).run()) << call.message();
      std::vector<double> found = call.result<double>();
      if (!narrow) {
        const std::vector<float> floats = call.result<float>();
        found.assign(floats.begin(), floats.end());
      }
      for (size_t start = 0; start < x.size(); start += length) {
        std::vector<double> row(&x[start], &x[start] + length);
        definition(row);
        for (int i = 0; i < length; ++i) ASSERT_NEAR(found[start + i], row[i], 1e-6 * (1 + std::abs(row[i]))) << length;
      }
    }
  }
}

TEST(Softmax, MatchesTheDefinition) {
  check_rows("softmax_f32", nullptr, [](std::vector<double>& row) {
    double total = 0;
    for (double& value : row) total += value = std::exp(value);
    for (double& value : row) value /= total;
  });
}

TEST(Softmax, SpecialValuesStayInTheirRow) {
  constexpr int kLength = 23;
  for (const float special : {std::nanf(""), kInfinity, -kInfinity}) {
    std::vector<float> x(size_t{kLength + 1} * kLength, 1);
    for (int row = 0; row < kLength; ++row) x[row * kLength + row] = special;
    KernelCall call("softmax_f32");
    ASSERT_TRUE(call.input({kLength + 1, kLength}, x).output(Type::kFloat32).run()) << call.message();
    const std::vector<float> found = call.result<float>();
    for (int i = 0; i < std::ssize(x); ++i) {
      EXPECT_EQ(std::isnan(found[i]), special != -kInfinity && i < kLength * kLength);
      EXPECT_EQ(found[i] == 0, x[i] == -kInfinity);
    }
  }
}

TEST(Normalize, MatchesTheDefinition) {
  for (const bool centre : {false, true}) {
    fb::NormalizeT params;
    params.epsilon = 0.5;
    params.centre = centre;
    check_rows("normalize_f32", &params, [&](std::vector<double>& row) {
      const auto count = static_cast<double>(row.size());
      double mean = 0;
      double variance = 0;
      for (const double value : row) mean += centre ? value / count : 0;
      for (const double value : row) variance += (value - mean) * (value - mean) / count;
      for (double& value : row) value = (value - mean) / std::sqrt(variance + 0.5);
    });
  }
}

TEST(ArgExtreme, ChoosesTheFirstOrLastOfEquals) {
  const float nan = std::nanf("");
  for (const bool largest : {false, true}) {
    for (const bool last : {false, true}) {
      fb::ArgExtremeT params;
      params.axis = 1;
      params.largest = largest;
      params.last = last;
      KernelCall call("arg_extreme_f32");
      call.input<float>({2, 4}, {1, 5, 1, 5, kInfinity, nan, nan, -kInfinity}).output(Type::kInt64).params(params);
      ASSERT_TRUE(call.run()) << call.message();
      EXPECT_EQ(call.result<int64_t>(), (std::vector<int64_t>{(largest ? 1 : 0) + (last ? 2 : 0), last ? 2 : 1}));
    }
  }
}

}  // namespace
}  // namespace mote::testing
