// Convolutions and pools against their scalar definitions, exactly.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "format/linear_generated.h"
#include "runtime/simd/half.h"
#include "tests/support/kernel_call.h"
#include "tests/support/linear.h"

namespace mote::testing {
namespace {

struct Axis {
  int size, kernel = 1, stride = 1, dilation = 1, before = 0, after = 0;
  int places() const { return (size + before + after - (kernel - 1) * dilation - 1) / stride + 1; }
};

struct Layer {
  std::vector<Axis> axes;
  int batch = 1, groups = 1, inputs = 1, outputs = 1;  // channels of each group
  bool has_bias = true, halves = false, residual = false, frugal = false;
  float low = -INFINITY, high = INFINITY;
  uint32_t threads = 1;

  int product(int (*of)(const Axis&)) const {
    int total = 1;
    for (const Axis& axis : axes) total *= of(axis);
    return total;
  }
  int pixels() const {
    return product([](const Axis& axis) { return axis.size; });
  }
  int places() const {
    return product([](const Axis& axis) { return axis.places(); });
  }
  int taps() const {
    return product([](const Axis& axis) { return axis.kernel; });
  }

  // -1 in the padding.
  int pixel_of(int place, int tap) const {
    int pixel = 0, pitch = 1;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      const int at = place % axis->places() * axis->stride + tap % axis->kernel * axis->dilation - axis->before;
      if (at < 0 || at >= axis->size) return -1;
      pixel += at * pitch;
      pitch *= axis->size;
      place /= axis->places();
      tap /= axis->kernel;
    }
    return pixel;
  }

  std::unique_ptr<fb::WindowT> window() const {
    auto window = std::make_unique<fb::WindowT>();
    for (const Axis& a : axes) window->axes.emplace_back(a.kernel, a.stride, a.dilation, a.before, a.after);
    return window;
  }

  void give_input(KernelCall& call, const Floats& x) const {
    std::vector<int32_t> dims = {batch};
    for (const Axis& axis : axes) dims.push_back(axis.size);
    dims.push_back(groups * inputs);
    if (halves) {
      call.input(dims, as_float16(x), Type::kFloat16).widen("cast_f16_f32");
    } else {
      call.input(dims, x);
    }
    call.settings.frugal = frugal;
    call.settings.threads = threads;
  }
};

// `weights` are [groups, taps * inputs, outputs].
Floats convolve(const Layer& l, const Floats& x, const Floats& weights, const Floats& bias,
                bool deterministic = false) {
  const ProductAdder add({.deterministic = deterministic, .frugal = l.frugal});
  Floats y;
  for (int place = 0; place < l.batch * l.places(); ++place) {
    std::vector<int> pixels(l.taps());
    for (int tap = 0; tap < l.taps(); ++tap) pixels[tap] = l.pixel_of(place % l.places(), tap);
    for (int channel = 0; channel < l.groups * l.outputs; ++channel) {
      const int group = channel / l.outputs;
      float sum = l.has_bias ? bias[channel] : 0;
      for (int k = 0; k < l.taps() * l.inputs; ++k) {
        const int pixel = pixels[k / l.inputs];
        const int first = ((place / l.places() * l.pixels() + pixel) * l.groups + group) * l.inputs;
        sum = add(pixel < 0 ? 0 : x[first + k % l.inputs],
                  weights[(group * l.taps() * l.inputs + k) * l.outputs + channel % l.outputs], sum);
      }
      y.push_back(sum < l.low ? l.low : sum > l.high ? l.high : sum);
    }
  }
  return y;
}

void check_conv(const Layer& l, Random& random, bool depthwise = false, int specials = 0) {
  const int depth = l.taps() * l.inputs, columns = l.groups * l.outputs;
  const Floats x = random.floats(l.batch * l.pixels() * l.groups * l.inputs, specials, l.halves);
  const Floats weights = random.floats(depth * columns, specials, l.halves);
  const Floats bias = random.floats(columns);
  Floats expected = convolve(l, x, weights, bias);

  KernelCall call(depthwise ? "depthwise_f32" : "conv_f32");
  l.give_input(call, x);
  const Floats panels = as_panels(weights, l.groups, depth, l.outputs);
  if (depthwise) {
    call.input({depth, columns}, transposed(weights, columns, depth));
  } else if (l.halves) {
    call.input({l.groups, depth, l.outputs}, as_float16(panels), Type::kFloat16).helper("panels_f16");
  } else {
    call.input({l.groups, depth, l.outputs}, panels);
  }
  l.has_bias ? call.input({columns}, bias) : call.absent_input();
  if (l.residual) {
    const Floats other = random.floats(expected.size());
    std::vector<int32_t> dims = {l.batch};
    for (const Axis& axis : l.axes) dims.push_back(axis.places());
    dims.push_back(columns);
    call.input(dims, other).program_inputs(1).instruction("add_f32", 2, {0, 1});
    for (size_t i = 0; i < other.size(); ++i) expected[i] += other[i];
    if (l.halves) call.instruction("cast_f32_f16", 3, {2});
  }
  const bool narrows = l.residual && l.halves;
  fb::ConvT params;
  params.window = l.window();
  params.groups = l.groups;
  params.layout = depthwise ? fb::WeightLayout::Plain : fb::WeightLayout::Panels8;
  params.low = l.low;
  params.high = l.high;
  ASSERT_TRUE(call.params(params).output(narrows ? Type::kFloat16 : Type::kFloat32).run()) << call.message();
  if (narrows) {
    ASSERT_TRUE(same_values(from_float16(call.result<uint16_t>()), from_float16(as_float16(expected))));
  } else {
    ASSERT_TRUE(same_values(call.result<float>(), expected));
  }
}

Layer random_layer(Random& random) {
  Layer layer;
  const int rank = random.between(1, 3);
  for (int index = 0; index < rank; ++index) {
    const auto sometimes = [&](int least, int most) { return random.coin() ? least : random.between(least, most); };
    Axis axis{0,
              random.between(1, 9 - 2 * rank + 1),
              sometimes(1, 3),
              sometimes(1, 5 - rank),
              sometimes(0, 3),
              sometimes(0, 3)};
    const int span = (axis.kernel - 1) * axis.dilation + 1;
    axis.size = std::max(1, span - axis.before - axis.after) + random.between(0, rank == 1 ? 40 : 18 - 5 * rank);
    layer.axes.push_back(axis);
  }
  layer.batch = random.between(1, 2);
  layer.has_bias = random.coin();
  layer.halves = random.coin();
  layer.residual = random.coin();
  layer.frugal = random.coin();
  if (random.coin()) layer.low = 0, layer.high = 1.5;
  return layer;
}

TEST(Conv, DenseLayersOfEveryRemainder) {
  Random random;
  for (int rows = 1; rows <= 9; ++rows) {
    for (int columns = 1; columns <= 74; ++columns) {
      SCOPED_TRACE(std::to_string(rows) + " x " + std::to_string(columns));
      ASSERT_NO_FATAL_FAILURE(check_conv(
          {.batch = rows, .inputs = random.between(0, 9), .outputs = columns, .halves = random.coin(), .low = -1},
          random));
    }
  }
}

TEST(Conv, RandomWindows) {
  Random random;
  for (int round = 0; round < 400; ++round) {
    SCOPED_TRACE(round);
    Layer layer = random_layer(random);
    layer.groups = random.coin() ? 1 : random.between(2, 3);
    layer.inputs = random.between(1, 4);
    layer.outputs = round % 8 == 0 ? random.between(32, 41) : random.between(1, 9);
    ASSERT_NO_FATAL_FAILURE(check_conv(layer, random, false, round % 3));
  }
}

TEST(Conv, TilesOfRowsAndColumns) {
  Random random;
  for (const uint32_t threads : {1, 4}) {
    for (const bool halves : {false, true}) {
      check_conv({.batch = 131, .inputs = 24, .outputs = 700, .halves = halves, .residual = true, .threads = threads},
                 random);
      check_conv({.axes = {{3, 3, 1, 1, 1, 1}, {601, 3, 1, 1, 1, 1}}, .inputs = 2, .outputs = 9, .halves = halves},
                 random);
    }
  }
}

TEST(Conv, AnInfiniteWeightOverPaddingIsNaN) {
  for (const char* kernel : {"conv_f32", "depthwise_f32"}) {
    fb::ConvT params;
    params.window = Layer{.axes = {{2, 3, 1, 1, 1, 1}, {1}}}.window();
    params.layout = kernel[0] == 'c' ? fb::WeightLayout::Panels8 : fb::WeightLayout::Plain;
    KernelCall call(kernel);
    call.input<float>({1, 2, 1, 1}, {1, 2}).input<float>({1, 3, 1}, {INFINITY, 1, 1});
    ASSERT_TRUE(call.params(params).output(Type::kFloat32).run()) << call.message();
    EXPECT_TRUE(same_values(call.result<float>(), {NAN, INFINITY}));
  }
}

TEST(Conv, RefusesWhatDoesNotFit) {
  const auto message = [](const Axis& axis, int depth, int groups = 1) {
    fb::ConvT params;
    params.window = Layer{.axes = {axis}}.window();
    params.layout = fb::WeightLayout::Panels8;
    params.groups = groups;
    KernelCall call("conv_f32");
    call.input({1, 2, 3}, Floats(6)).input({1, depth, 1}, Floats(depth)).params(params).output(Type::kFloat32);
    return call.run() ? "" : call.message();
  };
  EXPECT_EQ(message({2, 2}, 6), "");
  EXPECT_EQ(message({2, 2}, 5), "the input [1, 2, 3] does not match the weights [1, 5, 1]");
  EXPECT_EQ(message({2, 5}, 15), "a window of 5 does not fit the input [1, 2, 3], padded to 2");
  EXPECT_EQ(message({2, 2}, 6, 2), "3 channels do not make 2 groups");
  EXPECT_NE(message({2, 2, 0}, 6), "");
  EXPECT_NE(message({2, 2, 1, 1, INT32_MAX, INT32_MAX}, 6), "");
}

// Gives the fast kernel's results and the definition's.
std::pair<Floats, Floats> run_fast_conv(const Layer& l, Random& random, bool nested, int specials, bool deterministic) {
  const int depth = l.taps() * l.inputs;
  const Floats x = random.floats(l.batch * l.pixels() * l.inputs, specials, l.halves);
  const Floats weights = random.floats(depth * l.outputs, specials / 3);
  const Floats bias = random.floats(l.outputs);
  const Floats panels = as_panels(weights, 1, depth, l.outputs);
  fb::ToomCookT method;
  method.kernel_height = l.taps() / l.axes.back().kernel;
  method.kernel_width = l.axes.back().kernel;
  method.nested = nested;
  method.channels = l.inputs;
  KernelCall derive("fast_conv_weights_f32");
  derive.settings.deterministic = deterministic;
  EXPECT_TRUE(derive.absent_input().input({1, depth, l.outputs}, panels).params(method).output(Type::kFloat32).run());

  fb::ConvT params;
  params.window = l.window();
  params.layout = fb::WeightLayout::Panels8;
  params.low = l.low;
  KernelCall call("fast_conv_f32");
  call.settings.deterministic = deterministic;
  l.give_input(call, x);
  call.input({1, depth, l.outputs}, panels).input({l.outputs}, bias).absent_input().absent_input();
  call.input(derive.dims(), derive.result<float>());
  if (l.halves) call.instruction("cast_f32_f16", 1, {0});
  EXPECT_TRUE(call.params(params).output(l.halves ? Type::kFloat16 : Type::kFloat32).run()) << call.message();
  return {l.halves ? from_float16(call.result<uint16_t>()) : call.result<float>(),
          convolve(l, x, weights, bias, deterministic)};
}

TEST(FastConv, IsCloseAndKeepsSpecialValuesInPlace) {
  Random random;
  int inexact = 0;
  for (int round = 0; round < 120; ++round) {
    SCOPED_TRACE(round);
    const bool nested = round % 3 == 0;
    const int kernel = nested || random.coin() ? 3 : 5;
    Layer layer{.axes = {{random.between(5, round % 10 == 0 ? 140 : 24), kernel, 1, 1, random.between(0, 2),
                          random.between(0, 2)}},
                .batch = random.between(1, 2),
                .inputs = random.between(4, 7),
                .outputs = random.between(1, round % 7 == 0 ? 70 : 12),
                .halves = round % 5 == 0,
                .low = random.coin() ? 0 : -INFINITY,
                .threads = random.coin() ? 1U : 3U};
    if (nested || random.coin()) {
      layer.axes.insert(layer.axes.begin(), {random.between(3, 14), nested ? 3 : random.between(1, 3), 1, 1, 1, 0});
    }
    const auto [found, expected] = run_fast_conv(layer, random, nested, round % 4, false);
    ASSERT_EQ(found.size(), expected.size());
    for (size_t i = 0; i < found.size(); ++i) {
      if (std::isfinite(expected[i])) {
        ASSERT_NEAR(found[i], expected[i], layer.halves ? 2e-2 : 1e-4) << i;
      } else {
        ASSERT_TRUE(same_values({found[i]}, {expected[i]})) << i;
      }
    }
    inexact += !layer.halves && !same_values(found, expected) ? 1 : 0;
  }
  EXPECT_GT(inexact, 20) << "the transforms hardly ran";
}

TEST(FastConv, IsDirectWhenDeterministic) {
  Random random;
  const Layer layer{.axes = {{12, 3, 1, 1, 1, 1}, {12, 3, 1, 1, 1, 1}}, .inputs = 8, .outputs = 8};
  const auto [found, expected] = run_fast_conv(layer, random, true, 0, true);
  EXPECT_TRUE(same_values(found, expected));
}

TEST(Depthwise, EveryRemainder) {
  Random random;
  for (int width = 1; width <= 10; ++width) {
    for (int channels = 1; channels <= 9; ++channels) {
      for (int kernel = 1; kernel <= 8; ++kernel) {
        const Axis across{width, kernel, 1 + (channels + width) % 2, 1, kernel / 2, kernel / 2};
        ASSERT_NO_FATAL_FAILURE(check_conv({.axes = {{2, 3, 1, 1, 1, 1}, across}, .groups = channels}, random, true));
      }
    }
  }
}

TEST(Depthwise, RandomWindows) {
  Random random;
  for (int round = 0; round < 400; ++round) {
    SCOPED_TRACE(round);
    Layer layer = random_layer(random);
    layer.groups = random.between(1, 13);
    ASSERT_NO_FATAL_FAILURE(check_conv(layer, random, true, round % 3));
  }
}

TEST(Depthwise, ManyTiles) {
  Random random;
  for (const bool halves : {false, true}) {
    check_conv({.axes = {{19, 3, 1, 1, 1, 1}, {70, 3, 1, 1, 1, 1}}, .groups = 500, .halves = halves, .residual = true},
               random, true);
  }
}

TEST(Pool, RandomWindows) {
  Random random;
  for (int round = 0; round < 400; ++round) {
    SCOPED_TRACE(round);
    Layer l = random_layer(random);
    l.inputs = random.between(1, 19);
    const bool is_max = random.coin();
    fb::PoolT params;
    params.window = l.window();
    params.divisor = static_cast<fb::PoolDivisor>(random.between(0, 2));
    const Floats x = random.floats(l.batch * l.pixels() * l.inputs, round % 4, l.halves);
    Floats expected;
    for (int place = 0; place < l.batch * l.places(); ++place) {
      for (int c = 0; c < l.inputs; ++c) {
        float largest = -INFINITY, sum = 0;
        int counts[] = {0, l.taps(), 1};
        for (int tap = 0; tap < l.taps(); ++tap) {
          const int pixel = l.pixel_of(place % l.places(), tap);
          if (pixel < 0) continue;
          const float value = x[(place / l.places() * l.pixels() + pixel) * l.inputs + c];
          if (value > largest || std::isnan(value)) largest = value;
          sum += value;
          ++counts[0];
        }
        expected.push_back(is_max ? largest : sum / static_cast<float>(counts[static_cast<int>(params.divisor)]));
      }
    }
    KernelCall call(is_max ? "max_pool_f32" : "mean_pool_f32");
    l.give_input(call, x);
    ASSERT_TRUE(call.params(params).output(Type::kFloat32).run()) << call.message();
    ASSERT_TRUE(same_values(call.result<float>(), expected));
  }
}

}  // namespace
}  // namespace mote::testing
