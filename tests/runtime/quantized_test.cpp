#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

#include "format/linear_generated.h"
#include "format/quantized_generated.h"
#include "tests/support/kernel_call.h"

namespace mote::testing {
namespace {

template <class T>
std::vector<T> random_bytes(size_t count, std::mt19937& random) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random());
  return values;
}

template <class T>
std::vector<T> quantized(const std::vector<float>& values, float scale, float zero_point) {
  std::vector<T> out(values.size());
  const Slot* slot = find_slot(std::is_signed_v<T> ? "quantize_i8" : "quantize_u8");
  slot->apply(out.data(), values.data(), nullptr, nullptr, values.size(), scale, zero_point);
  return out;
}

TEST(Quantize, RoundsToEvenBeforeAnOddZeroPointAndSaturates) {
  const std::vector<float> values = {1, 3, -1, -3, INFINITY, -INFINITY, NAN, 1e30F, 248, 251};
  const std::vector<int8_t> expected = {3, 5, 3, 1, 127, -128, 3, 127, 127, 127};
  // Each value passes through every lane and through the tail.
  for (size_t shift = 0; shift < values.size(); ++shift) {
    std::vector<float> repeated;
    for (size_t index = 0; index < 35; ++index) repeated.push_back(values[(index + shift) % values.size()]);
    const std::vector<int8_t> found = quantized<int8_t>(repeated, 2, 3);
    for (size_t index = 0; index < 35; ++index) EXPECT_EQ(found[index], expected[(index + shift) % values.size()]);
  }
  EXPECT_EQ(quantized<uint8_t>(values, 2, 3), (std::vector<uint8_t>{3, 5, 3, 1, 255, 0, 3, 255, 127, 129}));
}

TEST(Quantize, UndoesDequantizeForEveryByte) {
  std::vector<int8_t> stored(259);
  for (size_t index = 0; index < stored.size(); ++index) stored[index] = static_cast<int8_t>(index);
  std::vector<float> reals(stored.size());
  find_slot("dequantize_i8")->apply(reals.data(), stored.data(), nullptr, nullptr, stored.size(), 0.3F, -7);
  EXPECT_EQ(reals[128], -121 * 0.3F);
  EXPECT_EQ(quantized<int8_t>(reals, 0.3F, -7), stored);
}

KernelCall dynamically_quantized(const std::vector<float>& values) {
  KernelCall call("dynamic_quantize_u8");
  call.input({static_cast<int32_t>(values.size())}, values);
  EXPECT_TRUE(call.output(Type::kUInt8).output(Type::kFloat32).output(Type::kUInt8).run()) << call.message();
  return call;
}

TEST(DynamicQuantize, CoversTheRangeAndZero) {
  const KernelCall call = dynamically_quantized({0, 2, -10, 4, 500});
  EXPECT_EQ(call.result<uint8_t>(0), (std::vector<uint8_t>{5, 6, 0, 7, 255}));
  EXPECT_EQ(call.result<float>(1)[0], 2);
  EXPECT_EQ(call.result<uint8_t>(2)[0], 5);
  EXPECT_EQ(dynamically_quantized({255, 510}).result<float>(1)[0], 2);
  EXPECT_EQ(dynamically_quantized({0, 0}).result<float>(1)[0], 1);
  EXPECT_EQ(dynamically_quantized({}).result<float>(1)[0], 1);
}

TEST(DynamicQuantize, PassesANanOnThroughTheScale) {
  for (size_t position = 0; position < 7; ++position) {
    std::vector<float> values(7, 1);
    values[position] = NAN;
    EXPECT_TRUE(std::isnan(dynamically_quantized(values).result<float>(1)[0]));
  }
}

TEST(DequantizeTensor, HasAShortLastBlockAndChecksItsScales) {
  const auto call_with = [](const std::vector<float>& scales) {
    KernelCall call("dequantize_tensor_f32");
    call.input<int8_t>({3, 2}, {1, 2, 3, 4, 5, 6}).input({static_cast<int32_t>(scales.size())}, scales);
    call.output(Type::kFloat32).params(fb::DequantizeT{.axis = 0, .block = 2});
    return call.run() ? call.result<float>() : std::vector<float>();
  };
  EXPECT_EQ(call_with({1, 2, 10, 100}), (std::vector<float>{1, 4, 3, 8, 50, 600}));
  EXPECT_TRUE(call_with({1, 2}).empty());
}

template <class A, class B>
void check_integer_product(int32_t batches, int32_t rows, int32_t depth, int32_t columns, bool frugal,
                           uint32_t threads = 1) {
  SCOPED_TRACE(::testing::Message() << batches << " of " << rows << "x" << depth << "x" << columns);
  std::mt19937 random(rows + depth + columns);
  const auto a = random_bytes<A>(batches * rows * depth, random);
  const auto b = random_bytes<B>(batches * depth * columns, random);
  const auto a_zero = random_bytes<A>(batches * rows, random);
  const auto b_zero = random_bytes<B>(batches * columns, random);
  std::vector<int32_t> expected;
  for (int32_t row = 0; row < batches * rows; ++row) {
    for (int32_t column = 0; column < columns; ++column) {
      const int32_t batch = row / rows;
      int32_t& sum = expected.emplace_back();
      for (int32_t k = 0; k < depth; ++k) {
        sum += (a[row * depth + k] - a_zero[row]) *
               (b[(batch * depth + k) * columns + column] - b_zero[batch * columns + column]);
      }
    }
  }
  KernelCall call("matmul_integer");
  call.settings.frugal = frugal;
  call.settings.threads = threads;
  call.input({batches, rows, depth}, a).input({batches, depth, columns}, b);
  call.input({batches * rows}, a_zero).input({batches * columns}, b_zero).output(Type::kInt32);
  ASSERT_TRUE(call.run()) << call.message();
  EXPECT_EQ(call.result<int32_t>(), expected);
  EXPECT_GE(call.needs().tiles, threads);

  std::vector<float> scales, biases, scaled;
  for (const int8_t value : random_bytes<int8_t>(columns, random)) scales.push_back(value * 0.01F);
  for (const int8_t value : random_bytes<int8_t>(columns, random)) biases.push_back(frugal ? -0.0F : value);
  for (const int32_t sum : expected) {
    const size_t column = scaled.size() % columns;
    scaled.push_back(static_cast<float>(sum) * scales[column] + biases[column]);
  }
  KernelCall with_scales("matmul_integer");
  with_scales.settings = call.settings;
  with_scales.input({batches, rows, depth}, a).input({batches, depth, columns}, b);
  with_scales.input({batches * rows}, a_zero).input({batches * columns}, b_zero).input({columns}, scales);
  if (!frugal) with_scales.input({columns}, biases);
  ASSERT_TRUE(with_scales.output(Type::kFloat32).run()) << with_scales.message();
  EXPECT_EQ(with_scales.result<float>(), scaled);
}

TEST(MatMulInteger, IsExactForEveryRemainder) {
  for (const int32_t rows : {0, 1, 2, 3, 4, 5, 10}) {
    for (const int32_t depth : {0, 1, 7, 8, 9, 16, 17, 31}) {
      for (const int32_t columns : {0, 1, 8, 9, 16, 17, 40}) {
        check_integer_product<uint8_t, int8_t>(2, rows, depth, columns, false);
        check_integer_product<int8_t, uint8_t>(1, rows, depth, columns, true);
      }
    }
  }
}

TEST(MatMulInteger, IsExactAcrossBlocks) {
  check_integer_product<uint8_t, uint8_t>(2, 131, 20, 400, false);
  check_integer_product<int8_t, int8_t>(1, 1, 20, 2100, false);
}

TEST(MatMulInteger, SharesOneBlockAmongThreads) {
  check_integer_product<uint8_t, int8_t>(1, 128, 100, 384, false, 2);
  check_integer_product<uint8_t, int8_t>(1, 61, 130, 301, false, 3);
  check_integer_product<int8_t, int8_t>(1, 1, 384, 1536, false, 2);
}

TEST(MatMulInteger, RefusesOperandsThatDisagree) {
  KernelCall call("matmul_integer");
  call.input<uint8_t>({1, 2}, {1, 2}).input<uint8_t>({3, 1}, {1, 2, 3}).output(Type::kInt32);
  EXPECT_FALSE(call.run());
  EXPECT_NE(call.message().find("cannot multiply"), std::string::npos);
}

template <class T>
std::vector<T> in_panels(const std::vector<T>& matrix, int32_t columns) {
  std::vector<T> panels;
  for (int32_t first = 0; first < columns; first += 8) {
    for (auto row = matrix.begin(); row != matrix.end(); row += columns) {
      panels.insert(panels.end(), row + first, row + std::min(columns, first + 8));
    }
  }
  return panels;
}

fb::ConvT dense_layer() {
  fb::ConvT params;
  params.window = std::make_unique<fb::WindowT>();
  params.layout = fb::WeightLayout::Panels8;
  return params;
}

// A small weight gives the same bits as the float weight that it stands for.
void check_panel_reader(int bits, int32_t rows, int32_t depth, int32_t columns, bool symmetric) {
  SCOPED_TRACE(::testing::Message() << bits << " bits, " << rows << "x" << depth << "x" << columns);
  constexpr int32_t kBlock = 4;
  std::mt19937 random(rows + depth + columns);
  const int32_t blocks = ceil_div(depth, kBlock);
  const int32_t stored_rows = ceil_div(depth * bits, 8);
  const auto stored = random_bytes<int8_t>(stored_rows * columns, random);
  const auto zero_points = random_bytes<int8_t>(blocks * columns, random);
  std::vector<float> x, scales, weights;
  std::vector<uint16_t> short_scales;
  for (const int8_t value : random_bytes<int8_t>(rows * depth, random)) x.push_back(value * 0.37F);
  for (const int8_t value : random_bytes<int8_t>(blocks * columns, random)) {
    short_scales.push_back(std::bit_cast<uint32_t>(scales.emplace_back(value / 64.0F)) >> 16);
  }
  for (int32_t k = 0; k < depth; ++k) {
    for (int32_t column = 0; column < columns; ++column) {
      const int32_t at = k / kBlock * columns + column;
      const int32_t number =
          bits == 8 ? stored[k * columns + column] : stored[k / 2 * columns + column] >> k % 2 * 4 & 15;
      const int32_t zero_point = !symmetric ? zero_points[at] : bits == 4 ? 8 : 0;
      weights.push_back(static_cast<float>(number - zero_point) * scales[at]);
    }
  }

  KernelCall whole("conv_f32");
  whole.input({rows, depth}, x).input({1, depth, columns}, in_panels(weights, columns));
  ASSERT_TRUE(whole.params(dense_layer()).output(Type::kFloat32).run()) << whole.message();
  KernelCall small("conv_f32");
  small.input({rows, depth}, x);
  small.input({1, stored_rows, columns}, in_panels(stored, columns), bits == 8 ? Type::kInt8 : Type::kUInt8);
  small.absent_input().helper(bits == 8 ? "panels_i8" : "panels_i4");
  if (symmetric) {
    small.input({1, blocks, columns}, short_scales, Type::kBFloat16);
  } else {
    small.input({1, blocks, columns}, scales).input({1, blocks, columns}, zero_points);
  }
  ASSERT_TRUE(small.params(dense_layer()).output(Type::kFloat32).run()) << small.message();
  EXPECT_EQ(small.result<float>(), whole.result<float>());
}

TEST(PanelReaders, MatchFloatWeights) {
  for (const int bits : {4, 8}) {
    for (const int32_t rows : {1, 5}) {
      for (const int32_t depth : {1, 4, 5, 14}) {
        for (const int32_t columns : {1, 4, 5, 8, 15, 32, 43}) {
          for (const bool symmetric : {false, true}) check_panel_reader(bits, rows, depth, columns, symmetric);
        }
      }
    }
  }
}

}  // namespace
}  // namespace mote::testing
