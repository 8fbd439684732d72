// What the tree, lookup and text kernels do with operands that no converter would write. Their results on valid models
// are checked in tests/converter/lower.
#include <gtest/gtest.h>

#include <random>

#include "format/learning_generated.h"
#include "format/text_generated.h"
#include "tests/support/kernel_call.h"

namespace mote::testing {
namespace {

using Int32s = std::vector<int32_t>;
using Bytes = std::vector<uint8_t>;

// One tree over two features: x[1] <= 0.5 gives 10, NaN too, and anything else 20.
struct Stump {
  Int32s tree = {0, 0, 1};
  Int32s fork = {3, ~1, ~0};

  KernelCall& fill(KernelCall& call) const {
    fb::TreesT params;
    params.targets = 1;
    return call.input<float>({3, 2}, {9, 0.5F, 9, 0.6F, 9, __builtin_nanf("")})
        .input({1, 3}, tree)
        .input({1, 3}, fork)
        .input<float>({1}, {0.5F})
        .input<float>({2}, {10, 20})
        .output(Type::kFloat32)
        .params(params);
  }
};

TEST(Trees, FollowsForksToLeaves) {
  KernelCall call("trees_f32");
  ASSERT_TRUE(Stump().fill(call).run()) << call.message();
  EXPECT_EQ(call.result<float>(), (std::vector<float>{10, 20, 10}));
}

TEST(Trees, RefusesLinksThatCouldLoopOrLeaveTheirTensors) {
  const Stump corrupt[] = {
      {.fork = {3, 0, ~0}},   {.fork = {3, ~1, 1}}, {.fork = {4, ~1, ~0}},
      {.fork = {-1, ~1, ~0}}, {.tree = {1, 0, 1}},  {.tree = {0, -1, 1}},
      {.tree = {0, 1, 1}},    {.tree = {0, 0, -1}}, {.tree = {0, INT32_MAX, 1}},
  };
  for (const Stump& stump : corrupt) {
    KernelCall call("trees_f32");
    EXPECT_FALSE(stump.fill(call).run()) << "case " << &stump - corrupt;
  }
}

TEST(Trees, KeepsACorruptLeafInsideItsTensor) {
  KernelCall call("trees_f32");
  const Stump stump{.fork = {3, INT32_MIN, ~0}};
  ASSERT_TRUE(stump.fill(call).run()) << call.message();
  EXPECT_EQ(call.result<float>(), (std::vector<float>{10, 20, 10}));
}

TEST(Lookup, PadsTheNarrowerRow) {
  KernelCall call("lookup");
  call.input<uint8_t>({4, 3}, {'b', 0, 0, 'a', 'b', 0, 'a', 'b', 'c', 0, 0, 0});
  call.input<uint8_t>({3, 2}, {0, 0, 'a', 'b', 'b', 0}).output(Type::kInt32);
  ASSERT_TRUE(call.run()) << call.message();
  EXPECT_EQ(call.result<int32_t>(), (Int32s{2, 1, 3, 0}));
}

TEST(MapCharacters, KeepsBytesThatAreNotUtf8) {
  KernelCall call("map_characters");
  call.input<uint8_t>({1, 4}, {0xff, 'a', 0x80, 0xe2})
      .input<int32_t>({1, 4}, {'a', 0xffff, 1, -32})
      .output(Type::kUInt8);
  ASSERT_TRUE(call.run()) << call.message();
  EXPECT_EQ(call.result<uint8_t>(), (Bytes{0xff, 'A', 0x80, 0xe2, 0, 0}));
}

TEST(MapCharacters, RefusesRulesThatOutgrowTheRow) {
  KernelCall call("map_characters");
  call.input<uint8_t>({1, 2}, {'a', 'a'}).input<int32_t>({1, 4}, {'a', 'a', 1, 0x10000}).output(Type::kUInt8);
  EXPECT_FALSE(call.run());
}

// KernelCall's guard bytes are the check that matters here.
TEST(Text, StaysInsideItsTensorsOnRandomBytes) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    Bytes table(3 * (random() % 8));
    for (uint8_t& byte : table) byte = "\0 ,,1e-.\xc3\xa9\xf0"[random() % 11];
    fb::SplitTextT params;
    params.delimiter = std::string(random() % 3, ',');
    params.max_splits = random() % 4;
    KernelCall split("split_text");
    split.input({3, static_cast<int32_t>(table.size() / 3)}, table).output(Type::kUInt8).output(Type::kInt64);
    ASSERT_TRUE(split.params(params).run()) << split.message();
    EXPECT_LE(split.dims()[1], static_cast<int32_t>(params.max_splits) + 1);

    KernelCall format("format_f64");
    format.input<uint64_t>({2}, {random(), random() >> 12}, Type::kFloat64).output(Type::kUInt8);
    ASSERT_TRUE(format.run()) << format.message();
    KernelCall parse("parse_f64");
    EXPECT_TRUE(parse.input(format.dims(), format.result<uint8_t>()).output(Type::kFloat64).run()) << parse.message();
  }
}

}  // namespace
}  // namespace mote::testing
