// Products of computed matrices, packing and recurrent cells against their scalar definitions.
#include <gtest/gtest.h>

#include "format/linear_generated.h"
#include "tests/support/kernel_call.h"
#include "tests/support/linear.h"

namespace mote::testing {
namespace {

void append_product(Floats& result, const float* a, const float* b, int rows, int depth, int columns,
                    const Settings& settings = {}) {
  const ProductAdder add(settings);
  for (int i = 0; i < rows * columns; ++i) {
    float sum = 0;
    for (int k = 0; k < depth; ++k) sum = add(a[i / columns * depth + k], b[k * columns + i % columns], sum);
    result.push_back(sum);
  }
}

void check_matmul(Random& random, int rows, int depth, int columns) {
  const bool halves = random.coin();
  const bool flipped = random.coin();
  const Floats a = random.floats(rows * depth, random.between(0, 1), halves);
  const Floats b = random.floats(depth * columns, random.between(0, 1));
  Floats expected;
  KernelCall call("matmul_f32");
  call.settings.frugal = random.coin();
  append_product(expected, a.data(), b.data(), rows, depth, columns, call.settings);
  halves ? call.input({rows, depth}, as_float16(a), Type::kFloat16).widen("cast_f16_f32")
         : call.input({rows, depth}, a);
  flipped ? call.input({columns, depth}, transposed(b, depth, columns)) : call.input({depth, columns}, b);
  fb::MatMulT params;
  if (flipped) params.b_axes = {1, 0};
  ASSERT_TRUE(call.params(params).output(Type::kFloat32).run()) << call.message();
  ASSERT_TRUE(same_values(call.result<float>(), expected)) << rows << " x " << depth << " x " << columns;
}

TEST(MatMul, EveryRemainder) {
  Random random;
  for (int rows = 0; rows <= 8; ++rows) {
    for (int depth = 0; depth <= 8; ++depth) {
      for (int columns = 0; columns <= 17; ++columns)
        ASSERT_NO_FATAL_FAILURE(check_matmul(random, rows, depth, columns));
    }
  }
  for (int round = 0; round < 6; ++round) check_matmul(random, 70, 5, 530);
  for (int columns = 30; columns <= 70; ++columns) check_matmul(random, random.between(1, 3), 8, columns);
}

TEST(MatMul, BroadcastsBatches) {
  Random random;
  const Floats a = random.floats(2 * 5 * 3), b = random.floats(4 * 3 * 9);
  Floats expected;
  for (int i = 0; i < 8; ++i) append_product(expected, &a[i / 4 * 15], &b[i % 4 * 27], 5, 3, 9);
  KernelCall call("matmul_f32");
  ASSERT_TRUE(call.input({2, 1, 5, 3}, a).input({4, 3, 9}, b).params(fb::MatMulT()).output(Type::kFloat32).run());
  EXPECT_EQ(call.dims(), (std::vector<int32_t>{2, 4, 5, 9}));
  EXPECT_TRUE(same_values(call.result<float>(), expected));
}

TEST(MatMul, IntegersWrapAndStayExact) {
  KernelCall call("matmul_i64");
  call.input<int64_t>({2, 2}, {(int64_t{1} << 60) + 1, 2, INT64_MAX, 1}).input<int64_t>({2, 1}, {1, 1});
  ASSERT_TRUE(call.params(fb::MatMulT()).output(Type::kInt64).run());
  EXPECT_EQ(call.result<int64_t>(), (std::vector<int64_t>{(int64_t{1} << 60) + 3, INT64_MIN}));
}

TEST(MatMul, RefusesMismatchedShapes) {
  KernelCall call("matmul_f32");
  EXPECT_FALSE(
      call.input({2, 3}, Floats(6)).input({2, 3}, Floats(6)).params(fb::MatMulT()).output(Type::kFloat32).run());
  EXPECT_EQ(call.message(), "matrices [2, 3] and [2, 3] cannot be multiplied");
}

TEST(Pack, LeavesTheLastPanelNarrow) {
  Random random;
  for (int columns = 1; columns <= 17; ++columns) {
    const Floats matrices = random.floats(2 * 3 * columns);
    KernelCall call("pack_panels");
    ASSERT_TRUE(call.input({2, 3, columns}, matrices).output(Type::kFloat32).run());
    EXPECT_EQ(call.result<float>(), as_panels(matrices, 2, 3, columns));
  }
}

TEST(Lstm, EveryRemainderOfUnitsAndSequences) {
  Random random;
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  for (int size = 1; size <= 10; ++size) {
    const int times = 3, batch = 11 - size, width = 4 * size;
    const Floats gates = random.floats(times * batch * width), weights = random.floats(size * width);
    Floats hidden = random.floats(batch * size), cell = random.floats(batch * size);
    fb::RecurrentT params;
    params.layout = fb::WeightLayout::Panels8;
    KernelCall call("lstm_f32");
    call.input({times, batch, width}, gates).input({1, size, width}, as_panels(weights, 1, size, width)).absent_input();
    call.input({batch, size}, hidden).input({batch, size}, cell).params(params);
    ASSERT_TRUE(call.output(Type::kFloat32).output(Type::kFloat32).output(Type::kFloat32).run()) << call.message();
    const Floats y = call.result<float>();
    for (int time = 0; time < times; ++time) {
      Floats recurrent;
      append_product(recurrent, hidden.data(), weights.data(), batch, size, width);
      for (int i = 0; i < batch * size; ++i) {
        const auto sum = [&](int gate) {
          const int at = i / size * width + gate * size + i % size;
          return double{recurrent[at]} + gates[time * batch * width + at];
        };
        cell[i] = static_cast<float>(logistic(sum(2)) * cell[i] + logistic(sum(0)) * std::tanh(sum(3)));
        hidden[i] = static_cast<float>(logistic(sum(1)) * std::tanh(cell[i]));
        ASSERT_NEAR(y[time * batch * size + i], hidden[i], 1e-5);
      }
    }
    for (int i = 0; i < batch * size; ++i) ASSERT_NEAR(call.result<float>(2)[i], cell[i], 1e-5);
  }
}

}  // namespace
}  // namespace mote::testing
