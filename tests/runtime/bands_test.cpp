#include <gtest/gtest.h>

#include "format/bands_generated.h"
#include "tests/support/kernel_call.h"

namespace mote::testing {
namespace {

using Shorts = std::vector<int16_t>;

fb::BandT band(uint8_t axis, int32_t first, int32_t count = 0) {
  fb::BandT params;
  params.axis = axis;
  params.first = first;
  params.count = count;
  return params;
}

TEST(TakeRows, IsAViewOnlyWhereTheRowsAreContiguous) {
  for (const int32_t outer : {1, 2}) {
    KernelCall call("take_rows");
    call.input<int16_t>({outer, 6 / outer}, {1, 2, 3, 4, 5, 6}).output(Type::kInt16).params(band(1, 1, 2));
    ASSERT_TRUE(call.run()) << call.message();
    EXPECT_EQ(call.result<int16_t>(), outer == 1 ? (Shorts{2, 3}) : (Shorts{2, 3, 5, 6}));
    EXPECT_EQ(call.needs().is_view, outer == 1);
    EXPECT_EQ(call.needs().view_offset, outer == 1 ? 2U : 0U);
  }
}

TEST(TakeRows, RefusesRowsThatAreNotThere) {
  for (const fb::BandT& params :
       {band(1, 0, 1), band(0, -1, 1), band(0, 2, 2), band(0, 0, -1), band(0, INT32_MAX, 1)}) {
    EXPECT_FALSE(KernelCall("take_rows").input<int16_t>({3}, {1, 2, 3}).output(Type::kInt16).params(params).run());
  }
}

TEST(AppendRows, DropsTheOldestAndAddsTheFresh) {
  KernelCall call("append_rows");
  call.input<int16_t>({2, 3}, {1, 2, 3, 4, 5, 6}).input<int16_t>({2, 2}, {7, 8, 9, 10});
  ASSERT_TRUE(call.output(Type::kInt16).params(band(1, 2)).run()) << call.message();
  EXPECT_EQ(call.result<int16_t>(), (Shorts{3, 7, 8, 6, 9, 10}));
  EXPECT_EQ(call.needs().in_place, 0U);
}

TEST(AppendRows, RefusesRowsOfAnotherShape) {
  KernelCall call("append_rows");
  call.input<int16_t>({1, 2}, {1, 2}).input<int16_t>({1, 3}, {3, 4, 5});
  EXPECT_FALSE(call.output(Type::kInt16).params(band(0, 0)).run());
}

TEST(ResumeRows, RepeatsTheFirstRowUntilStarted) {
  for (const uint8_t started : {0, 1}) {
    KernelCall call("resume_rows");
    call.input<int16_t>({2, 2}, {1, 2, 3, 4})
        .input<uint8_t>({1}, {started}, Type::kBool)
        .input<int16_t>({2, 1}, {8, 9});
    ASSERT_TRUE(call.output(Type::kInt16).params(band(1, 0)).run()) << call.message();
    EXPECT_EQ(call.result<int16_t>(), started != 0 ? (Shorts{1, 2, 3, 4}) : (Shorts{8, 8, 9, 9}));
  }
}

}  // namespace
}  // namespace mote::testing
