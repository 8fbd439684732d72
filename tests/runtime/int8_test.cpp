// The integer-only kernels against plain definitions in wide arithmetic. The Arm microkernels are compared with these
// bit for bit in tests/firmware/test_boards.py.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "format/int8_generated.h"
#include "runtime/product/int8/requantize.h"
#include "tests/support/kernel_call.h"

namespace mote {
namespace {

using testing::KernelCall;
using Bytes = std::vector<int8_t>;

class Int8Test : public ::testing::Test {
 protected:
  int between(int least, int most) { return std::uniform_int_distribution<int>(least, most)(random_); }

  Bytes bytes(int count) {
    Bytes values(count);
    for (int8_t& value : values) value = static_cast<int8_t>(between(0, 7) == 0 ? -128 : between(-128, 127));
    return values;
  }

  fb::Int8Range any_range(bool small_multipliers) {
    const bool clamps = between(0, 2) == 0;
    return fb::Int8Range(between(-128, 127), clamps ? between(-128, -1) : -128, clamps ? between(0, 127) : 127,
                         small_multipliers);
  }

  fb::Int8Axis any_axis() {
    return fb::Int8Axis(between(1, 3), between(1, 3), between(1, 2), between(0, 2), between(0, 2));
  }

 private:
  std::mt19937 random_{8};
};

int8_t rounded(int64_t sum, int32_t multiplier, int shift, const fb::Int8Range& range) {
  const int64_t steps = (sum * multiplier + (int64_t{1} << (shift - 1))) >> shift;
  return static_cast<int8_t>(std::clamp<int64_t>(steps + range.zero_point(), range.low(), range.high()));
}

int places(int size, const fb::Int8Axis& axis) {
  return (size + axis.pad_before() + axis.pad_after() - (axis.kernel() - 1) * axis.dilation() - 1) / axis.stride() + 1;
}

int position(int place, int tap, const fb::Int8Axis& axis) {
  return place * axis.stride() + tap * axis.dilation() - axis.pad_before();
}

struct Layer {
  const char* kernel = "conv_i8";
  int images = 1;
  int height = 1;
  int width = 1;
  int channels = 1;
  int outputs = 1;
  int groups = 1;
  fb::Int8Axis rows{1, 1, 1, 0, 0};
  fb::Int8Axis columns{1, 1, 1, 0, 0};
  bool has_zero_points = false;
};

class Int8LayerTest : public Int8Test {
 protected:
  void check(const Layer& layer) {
    const bool is_depthwise = layer.kernel == std::string("depthwise_i8");
    const int group_channels = layer.channels / layer.groups;
    const int taps = layer.rows.kernel() * layer.columns.kernel();
    const int depth = taps * group_channels;
    const Bytes x = bytes(layer.images * layer.height * layer.width * layer.channels);
    const Bytes weights = bytes(layer.outputs * depth);
    const Bytes zero_points = layer.has_zero_points ? bytes(layer.outputs) : Bytes(layer.outputs);

    const bool small = between(0, 3) != 0;
    const int ratios = between(0, 1) == 0 ? 1 : layer.outputs;
    std::vector<int32_t> biases;
    std::vector<int32_t> multipliers;
    std::vector<uint8_t> shifts;
    for (int i = 0; i < layer.outputs; ++i) biases.push_back(between(-9000, 9000));
    for (int i = 0; i < ratios; ++i) {
      multipliers.push_back(between(1 << 30, INT32_MAX));
      shifts.push_back(between(0, 4) == 0 ? between(small ? 33 : 1, 54) : between(38, 41));
    }
    fb::Int8ConvT params;
    params.range = std::make_unique<fb::Int8Range>(any_range(small));
    params.input_zero_point = bytes(1)[0];
    params.groups = is_depthwise ? 1 : layer.groups;
    params.layout = is_depthwise ? fb::Int8Layout::Depthwise8 : fb::Int8Layout::Rows;
    if (layer.kernel != std::string("dense_i8")) {
      params.rows = std::make_unique<fb::Int8Axis>(layer.rows);
      params.columns = std::make_unique<fb::Int8Axis>(layer.columns);
    }

    Bytes expected;
    const int out_width = places(layer.width, layer.columns);
    const int pixels = places(layer.height, layer.rows) * out_width;
    for (int index = 0; index < layer.images * pixels * layer.outputs; ++index) {
      const int output = index % layer.outputs;
      const int pixel = index / layer.outputs % pixels;
      int64_t sum = biases[output];
      for (int k = 0; k < depth; ++k) {
        const int y = position(pixel / out_width, k / group_channels / layer.columns.kernel(), layer.rows);
        const int column = position(pixel % out_width, k / group_channels % layer.columns.kernel(), layer.columns);
        const int channel = output / (layer.outputs / layer.groups) * group_channels + k % group_channels;
        const int at = ((index / layer.outputs / pixels * layer.height + y) * layer.width + column) * layer.channels;
        const bool inside = y >= 0 && y < layer.height && column >= 0 && column < layer.width;
        sum += int64_t{inside ? x[at + channel] : params.input_zero_point} *
               (weights[output * depth + k] - zero_points[output]);
      }
      expected.push_back(rounded(sum, multipliers[output % ratios], shifts[output % ratios], *params.range));
    }

    KernelCall call(layer.kernel);
    call.settings.threads = between(1, 2);
    call.input({layer.images, layer.height, layer.width, layer.channels}, x).output(Type::kInt8).params(params);
    if (is_depthwise) {
      std::vector<int16_t> packed(round_up(layer.outputs, 8) * taps);
      for (int i = 0; i < layer.outputs * taps; ++i) {
        packed[(i / taps / 8 * taps + i % taps) * 8 + i / taps % 8] =
            static_cast<int16_t>(weights[i] - zero_points[i / taps]);
      }
      call.input({static_cast<int>(packed.size())}, packed);
    } else {
      const int pitch = round_up(depth, 4);
      Bytes packed((layer.outputs + (layer.has_zero_points ? 1 : 0)) * pitch + 12);
      for (int i = 0; i < layer.outputs * depth; ++i) packed[i / depth * pitch + i % depth] = weights[i];
      if (layer.has_zero_points) std::fill_n(packed.end() - 12 - pitch, depth, 1);
      call.input({static_cast<int>(packed.size())}, packed);
    }
    call.input({layer.outputs}, biases).input({ratios}, multipliers).input({ratios}, shifts);
    if (layer.has_zero_points && !is_depthwise) call.input({layer.outputs}, zero_points);
    ASSERT_TRUE(call.run()) << call.message();
    ASSERT_EQ(call.result<int8_t>(), expected) << layer.channels << " channels to " << layer.outputs;
  }
};

TEST_F(Int8LayerTest, ProductsOfEveryRemainder) {
  for (int depth = 1; depth <= 35; ++depth) {
    for (const int outputs : {1, 2, 3, 4, 7, 64, 67}) {
      check({.width = between(1, 9), .channels = depth, .outputs = outputs, .has_zero_points = depth % 5 == 0});
      check({.kernel = "dense_i8", .width = between(1, 2), .channels = depth, .outputs = outputs});
    }
  }
}

TEST_F(Int8LayerTest, Windows) {
  for (int trial = 0; trial < 150; ++trial) {
    const int groups = between(1, 3);
    check({"conv_i8", between(1, 2), between(5, 9), between(5, 12), groups * between(1, 7), groups * between(1, 5),
           groups, any_axis(), any_axis(), between(0, 3) == 0});
  }
}

TEST_F(Int8LayerTest, Depthwise) {
  for (int channels = 1; channels <= 70; ++channels) {
    check({"depthwise_i8", between(1, 2), between(5, 7), between(5, channels < 20 ? 40 : 9), channels, channels,
           channels, any_axis(), any_axis(), channels % 2 == 0});
  }
}

TEST_F(Int8Test, RequantisingRoundsHalvesUpAndSaturates) {
  const fb::Int8Range range(3, -128, 127, true);
  for (int shift = int8::kMinShift; shift <= int8::kMaxShift; ++shift) {
    const int32_t half = shift > 31 ? 1 << (shift - 31) : 1;
    const std::vector<int32_t> sums = {0,         half,      -half,     half - 1, -half - 1, 3 * half,
                                       -3 * half, INT32_MAX, INT32_MIN, 0,        0,         0};
    for (const int32_t multiplier : {1 << 30, INT32_MAX}) {
      Bytes out(9);
      int8::requantize_run(sums.data(), out.data(), out.size(), {multiplier, static_cast<uint8_t>(shift)},
                           {3, -128, 127, 0});
      for (size_t i = 0; i < out.size(); ++i) ASSERT_EQ(out[i], rounded(sums[i], multiplier, shift, range)) << shift;
    }
  }
}

TEST_F(Int8Test, DividedRatiosKeepThirtyOneBits) {
  for (const uint32_t divisor : {1U, 3U, 49U, 125U, 65537U, 1U << 23}) {
    const int8::Ratio ratio = int8::divided({1'234'567'891, 30}, divisor);
    EXPECT_GE(ratio.multiplier, 1 << 30);
    EXPECT_EQ(ratio.multiplier, (int64_t{1'234'567'891} << (ratio.shift - 30)) / divisor);
  }
}

TEST_F(Int8Test, SumsAndProductsBroadcast) {
  for (int trial = 0; trial < 100; ++trial) {
    const std::vector<int32_t> dims = {between(1, 3), between(1, 4), between(1, trial % 10 == 0 ? 600 : 9)};
    std::vector<int32_t> a_dims = dims;
    std::vector<int32_t> b_dims = dims;
    for (size_t axis = 0; axis < 3; ++axis) {
      if (between(0, 1) == 0) (between(0, 1) == 0 ? a_dims : b_dims)[axis] = 1;
    }
    const Bytes a = bytes(a_dims[0] * a_dims[1] * a_dims[2]);
    const Bytes b = bytes(b_dims[0] * b_dims[1] * b_dims[2]);
    const bool adds = trial % 3 != 0;
    fb::Int8BinaryT params;
    params.range = std::make_unique<fb::Int8Range>(any_range(false));
    params.a_zero_point = bytes(1)[0];
    params.b_zero_point = bytes(1)[0];
    params.a_weight = 1 << 22;
    params.b_weight = between(-(1 << 22), 1 << 22);
    params.multiplier = between(1 << 30, INT32_MAX);
    params.shift = adds ? 54 : 38;

    Bytes expected;
    for (int i = 0; i < dims[0] * dims[1] * dims[2]; ++i) {
      const auto at = [&](const std::vector<int32_t>& own) {
        return (i / dims[2] / dims[1] % own[0] * own[1] + i / dims[2] % own[1]) * own[2] + i % own[2];
      };
      const int64_t left = a[at(a_dims)] - params.a_zero_point;
      const int64_t right = b[at(b_dims)] - params.b_zero_point;
      const int64_t sum = adds ? left * params.a_weight + right * params.b_weight : left * right;
      expected.push_back(rounded(sum, params.multiplier, params.shift, *params.range));
    }
    KernelCall call(adds ? "add_scaled_i8" : "mul_scaled_i8");
    call.input(a_dims, a).input(b_dims, b).output(Type::kInt8).params(params);
    ASSERT_TRUE(call.run()) << call.message();
    ASSERT_EQ(call.result<int8_t>(), expected);
  }
}

TEST_F(Int8Test, MeanThatKeepsItsScaleRoundsHalvesToEven) {
  fb::Int8PoolT params;
  params.range = std::make_unique<fb::Int8Range>(1, -128, 127, false);
  params.multiplier = 1 << 30;
  params.shift = 30;
  KernelCall call("mean_pool_i8");
  call.input<int8_t>({1, 2, 5}, {0, 1, -1, -2, 127, 1, 2, 0, -1, 127}).output(Type::kInt8).params(params);
  ASSERT_TRUE(call.run()) << call.message();
  EXPECT_EQ(call.result<int8_t>(), (Bytes{1, 3, 1, -1, 127}));
}

TEST_F(Int8Test, RefusesWeightsOfAnotherSize) {
  fb::Int8ConvT params;
  params.range = std::make_unique<fb::Int8Range>(any_range(true));
  for (const char* kernel : {"conv_i8", "dense_i8"}) {
    KernelCall call(kernel);
    call.input({1, 5}, bytes(5)).input({16}, bytes(16)).input<int32_t>({1}, {0}).input<int32_t>({1}, {1});
    call.input<uint8_t>({1}, {33}).output(Type::kInt8).params(params);
    EXPECT_FALSE(call.run());
    EXPECT_EQ(call.message(), "the weights do not fit the channels of the input, [1, 5]");
  }
}

}  // namespace
}  // namespace mote
