#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <random>

#include "format/reduction_generated.h"
#include "format/sampling_generated.h"
#include "tests/support/kernel_call.h"

namespace mote::testing {
namespace {

template <class T>
std::vector<T> below(int limit, size_t count) {
  std::mt19937 random(count);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random() % limit);
  return values;
}

TEST(Resample, MatchesTheDefinitionAtEveryRemainder) {
  constexpr int kOuter = 3, kLength = 5, kEntries = 7, kTaps = 3;
  // The first and last of these lie outside the axis.
  std::vector<int32_t> indices = below<int32_t>(kLength + 2, size_t{kEntries} * kTaps);
  for (int32_t& index : indices) --index;
  const std::vector<float> weights = below<float>(4, indices.size());
  for (const int inner : {1, 2, 3, 4, 5, 15, 16, 17, 23, 37, 511, 512, 1100}) {
    const std::vector<float> x = below<float>(50, size_t{kOuter} * kLength * inner);
    std::vector<float> expected;
    for (int row = 0; row < kOuter * kEntries; ++row) {
      for (int i = 0; i < inner; ++i) {
        float& sum = expected.emplace_back(0);
        for (int tap = row % kEntries * kTaps, end = tap + kTaps; tap < end; ++tap) {
          if (indices[tap] < 0 || indices[tap] >= kLength) continue;
          sum += weights[tap] * x[(row / kEntries * kLength + indices[tap]) * inner + i];
        }
      }
    }
    fb::ResampleT params;
    params.axis = 1;
    KernelCall call("resample_f32");
    call.input({kOuter, kLength, inner}, x).input({kEntries, kTaps}, indices).input({kEntries, kTaps}, weights);
    ASSERT_TRUE(call.output(Type::kFloat32).params(params).run()) << call.message();
    ASSERT_EQ(call.result<float>(), expected) << inner;
  }
}

TEST(Pad, ExtendsFarBeyondTheData) {
  const std::pair<fb::PadMode, std::vector<int16_t>> cases[] = {
      {fb::PadMode::Constant, {9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9}},
      {fb::PadMode::Edge, {1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3}},
      {fb::PadMode::Reflect, {2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3}},
      {fb::PadMode::Wrap, {2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1}},
  };
  for (const auto& [mode, expected] : cases) {
    fb::PadT params;
    params.mode = mode;
    KernelCall call("pad");
    call.input<int16_t>({2, 3}, {7, 7, 7, 1, 2, 3}).input<int64_t>({4}, {-1, 5, 0, 4}).input<int16_t>({}, {9});
    ASSERT_TRUE(call.output(Type::kInt16).params(params).run()) << call.message();
    EXPECT_EQ(call.result<int16_t>(), expected);
  }
}

TEST(Scatter, ChecksEveryRowNumber) {
  for (const int64_t row : {int64_t{-1}, int64_t{2}, int64_t{1} << 32}) {
    KernelCall call("scatter");
    call.input<float>({2, 1}, {1, 2}).input<int64_t>({2}, {0, row}).input<float>({2, 1}, {3, 4}).output(Type::kFloat32);
    EXPECT_FALSE(call.run());
    EXPECT_NE(call.message().find("out of range"), std::string::npos);
  }
}

TEST(TopK, MatchesAStableSort) {
  constexpr int kLength = 37;
  const std::vector<float> x = below<float>(9, kLength);
  for (const bool largest : {false, true}) {
    std::vector<int64_t> order(kLength);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return largest ? x[a] > x[b] : x[a] < x[b]; });
    for (int k = 0; k <= kLength; ++k) {
      fb::TopKT params;
      params.largest = largest;
      KernelCall call("top_k_f32");
      ASSERT_TRUE(call.input({kLength}, x).input<int64_t>({}, {k}).output(Type::kInt64).params(params).run());
      ASSERT_EQ(call.result<int64_t>(), std::vector<int64_t>(order.begin(), order.begin() + k));
    }
  }
}

TEST(Fourier, MatchesTheDefinitionAtEveryLength) {
  for (int n = 1; n <= 130; ++n) {
    const std::vector<double> x = below<double>(9, size_t{2} * n);
    KernelCall call("fourier_f64");
    ASSERT_TRUE(call.input({n, 2}, x).output(Type::kFloat64).run()) << call.message();
    const std::vector<double> found = call.result<double>();
    for (size_t k = 0; k < x.size() / 2; ++k) {
      std::complex<double> sum;
      for (size_t j = 0; j < x.size() / 2; ++j) {
        const double turns = static_cast<double>(j * k % n) / n;
        sum += std::complex(x[2 * j], x[2 * j + 1]) * std::polar(1.0, -2 * std::numbers::pi * turns);
      }
      ASSERT_LT(std::abs(sum - std::complex(found[2 * k], found[2 * k + 1])), 1e-11) << n;
    }
  }
}

TEST(RegionPool, WildRegionsStayInsideTheImage) {
  const float wild[] = {std::nanf(""), INFINITY, -INFINITY, 1e30F, -3000, 1.5F};
  for (const auto mode : {fb::RegionMode::Mean, fb::RegionMode::LargestCorner, fb::RegionMode::LargestPixel}) {
    for (const float start : wild) {
      for (const float size : wild) {
        fb::RegionPoolT params;
        params.mode = mode;
        params.height = params.width = params.samples = 2;
        KernelCall call("region_pool_f32");
        call.input({1, 3, 3, 1}, std::vector<float>(9, 1)).input<float>({1, 4}, {start, start, size, size});
        ASSERT_TRUE(call.input<int64_t>({1}, {0}).output(Type::kFloat32).params(params).run()) << call.message();
        for (const float value : call.result<float>()) EXPECT_TRUE(value >= 0 && value <= 1) << start << " " << size;
      }
    }
  }
}

TEST(Random, DependsOnEachPartOfItsKey) {
  const auto draw = [](uint32_t node_seed, uint32_t seed, uint64_t steps_run) {
    fb::RandomT params;
    params.seed = node_seed;
    KernelCall call("random_f32");
    call.settings.seed = seed;
    call.settings.steps_run = steps_run;
    EXPECT_TRUE(call.input<int64_t>({1}, {4}).output(Type::kFloat32).params(params).run());
    return call.result<float>();
  };
  EXPECT_EQ(draw(1, 2, 3), draw(1, 2, 3));
  EXPECT_NE(draw(1, 2, 3), draw(0, 2, 3));
  EXPECT_NE(draw(1, 2, 3), draw(1, 0, 3));
  EXPECT_NE(draw(1, 2, 3), draw(1, 2, 4));
}

}  // namespace
}  // namespace mote::testing
