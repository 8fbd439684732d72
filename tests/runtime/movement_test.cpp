#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>

#include "format/movement_generated.h"
#include "tests/support/kernel_call.h"

namespace mote::testing {
namespace {

using Dims = std::vector<int32_t>;

size_t count_of(const Dims& dims) { return std::accumulate(dims.begin(), dims.end(), size_t{1}, std::multiplies<>()); }

template <class T>
std::vector<T> counting(const Dims& dims, int first = 0) {
  std::vector<T> values(count_of(dims));
  for (size_t index = 0; index < values.size(); ++index) values[index] = static_cast<T>((index + first) % 100003);
  return values;
}

// The element of a tensor at a position, with axes of length 1 broadcast.
template <class T>
T element_at(const std::vector<T>& values, const Dims& dims, const Dims& position) {
  size_t offset = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    offset = offset * dims[axis] + (dims[axis] == 1 ? 0 : position[position.size() - dims.size() + axis]);
  }
  return values[offset];
}

template <class T>
std::vector<T> tabulate(const Dims& dims, const std::function<T(const Dims&)>& element) {
  std::vector<T> values;
  Dims position(dims.size());
  for (size_t left = count_of(dims); left > 0; --left) {
    values.push_back(element(position));
    for (size_t axis = dims.size(); axis-- > 0 && ++position[axis] == dims[axis];) position[axis] = 0;
  }
  return values;
}

// Small and large, odd and even, so that every loop meets its remainders and some copies have several tiles.
Dims random_dims(std::mt19937& random) {
  constexpr int32_t kLengths[] = {1, 1, 2, 3, 3, 4, 5, 8, 17, 70, 300};
  Dims dims(random() % 6);
  do {
    for (int32_t& dim : dims) dim = kLengths[random() % std::size(kLengths)];
  } while (count_of(dims) > 30000);
  return dims;
}

Dims with_some_ones(Dims dims, std::mt19937& random) {
  for (int32_t& dim : dims) dim = random() % 2 == 0 ? 1 : dim;
  dims.erase(dims.begin(),
             dims.begin() + (random() % 3 == 0 ? static_cast<ptrdiff_t>(random() % (dims.size() + 1)) : 0));
  return dims;
}

template <class T>
class Movement : public ::testing::Test {};
using Widths = ::testing::Types<uint8_t, uint16_t, float, int64_t>;
TYPED_TEST_SUITE(Movement, Widths);

TYPED_TEST(Movement, Transposes) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    const Dims dims = random_dims(random);
    if (dims.empty()) continue;
    fb::TransposeT params;
    params.permutation.resize(dims.size());
    std::iota(params.permutation.begin(), params.permutation.end(), 0);
    std::shuffle(params.permutation.begin(), params.permutation.end(), random);
    const auto x = counting<TypeParam>(dims);
    KernelCall call("transpose");
    ASSERT_TRUE(call.input(dims, x).output(kTypeOf<TypeParam>).params(params).run()) << call.message();
    Dims source(dims.size());
    ASSERT_EQ(call.result<TypeParam>(), tabulate<TypeParam>(call.dims(), [&](const Dims& at) {
                for (size_t axis = 0; axis < at.size(); ++axis) source[params.permutation[axis]] = at[axis];
                return element_at(x, dims, source);
              }));
  }
}

TYPED_TEST(Movement, Expands) {
  std::mt19937 random(2);
  for (int round = 0; round < 60; ++round) {
    const Dims dims = random_dims(random);
    const Dims own = with_some_ones(dims, random);
    const auto x = counting<TypeParam>(own);
    KernelCall call("expand");
    call.input(own, x).input({static_cast<int32_t>(dims.size())}, std::vector<int64_t>(dims.begin(), dims.end()));
    ASSERT_TRUE(call.output(kTypeOf<TypeParam>).run()) << call.message();
    ASSERT_EQ(call.result<TypeParam>(),
              tabulate<TypeParam>(dims, [&](const Dims& at) { return element_at(x, own, at); }));
  }
}

TEST(Slice, ClampsExtremeBoundsInBothDirections) {
  const struct {
    int64_t start, end, step;
    std::vector<int32_t> expected;
  } cases[] = {
      {1, INT64_MAX, 2, {1, 3}},      {-1, INT64_MIN, -2, {4, 2, 0}}, {INT64_MAX, INT64_MIN, INT64_MIN, {4}},
      {INT64_MIN, 9, INT64_MAX, {0}}, {3, INT64_MAX, -1, {}},         {4, 1, 1, {}},
  };
  for (const auto& [start, end, step, expected] : cases) {
    KernelCall call("slice");
    call.input({5}, counting<int32_t>({5})).input<int64_t>({1}, {start}).input<int64_t>({1}, {end}).absent_input();
    ASSERT_TRUE(call.input<int64_t>({1}, {step}).output(Type::kInt32).run()) << call.message();
    EXPECT_EQ(call.result<int32_t>(), expected) << start << ":" << end << ":" << step;
  }
}

TEST(Gather, NamesAnIndexThatIsOutOfRange) {
  for (const int64_t index : {int64_t{3}, int64_t{-4}, int64_t{1} << 32, INT64_MIN}) {
    KernelCall call("gather");
    call.input<float>({3}, {1, 2, 3}).input<int64_t>({}, {index}).output(Type::kFloat32).params(fb::AlongT());
    EXPECT_FALSE(call.run());
    EXPECT_EQ(call.message(), "index " + std::to_string(index) + " is out of range for an axis of length 3");
  }
}

TEST(View, RefusesSizesThatOverflowOrDoNotMatch) {
  const std::vector<int64_t> cases[] = {{4, 2}, {-1, -1}, {-1, 4}, {-2, -3}, {1LL << 32, 1LL << 32}, {0, -1}};
  for (const std::vector<int64_t>& sizes : cases) {
    KernelCall call("view");
    call.input({6}, counting<float>({6})).input({2}, sizes).output(Type::kFloat32).params(fb::ViewT());
    EXPECT_FALSE(call.run());
    EXPECT_EQ(call.message().find("shape [6] cannot become"), 0U) << call.message();
  }
}

TEST(Chain, BroadcastsEveryOperandInEveryWay) {
  std::mt19937 random(3);
  for (int round = 0; round < 300; ++round) {
    const Dims full = random_dims(random);
    const Dims dims[] = {with_some_ones(full, random), with_some_ones(full, random), with_some_ones(full, random)};
    const auto a = counting<int32_t>(dims[0]);
    const auto b = counting<int32_t>(dims[1], 7);
    const auto c = counting<int64_t>(dims[2], 11);
    KernelCall call("elementwise");
    call.settings.frugal = round % 2 == 0;
    call.input(dims[0], a).input(dims[1], b).input(dims[2], c).program_inputs(2).output(Type::kInt64);
    call.instruction("sub_i32", 3, {0, 1}).instruction("cast_i32_i64", 4, {3}).instruction("mul_i64", 4, {4, 2});
    ASSERT_TRUE(call.run()) << call.message();
    ASSERT_EQ(call.result<int64_t>(), tabulate<int64_t>(call.dims(), [&](const Dims& at) {
                return (element_at(a, dims[0], at) - element_at(b, dims[1], at)) * element_at(c, dims[2], at);
              }));
  }
}

TEST(Chain, RefusesProgramsThatWouldReadOrWriteAmiss) {
  const auto accepts = [](const char* slot, int out, std::vector<int> operands, Type type) {
    KernelCall call("elementwise");
    return call.input<float>({2}, {1, 2}).output(type).instruction(slot, out, std::move(operands)).run();
  };
  EXPECT_TRUE(accepts("add_f32", 1, {0, 0}, Type::kFloat32));
  EXPECT_FALSE(accepts("add_f32", 1, {0, 5}, Type::kFloat32));
  EXPECT_FALSE(accepts("add_f32", 0, {0, 0}, Type::kFloat32));
  EXPECT_FALSE(accepts("add_f32", 200, {0, 0}, Type::kFloat32));
  EXPECT_FALSE(accepts("add_f64", 1, {0, 0}, Type::kFloat64));
  EXPECT_FALSE(accepts("add_f32", 1, {0, 0}, Type::kUInt8));
}

}  // namespace
}  // namespace mote::testing
