#include <gtest/gtest.h>

#include "tests/runtime/product/every_row.h"

namespace mote::testing {
namespace {

TEST(Microkernels, MatchTheirScalarDefinitions) {
  check_every_row([](const char* row, const Mismatch& mismatch) {
    EXPECT_EQ(mismatch.what, nullptr) << row << ", with sizes " << ::testing::PrintToString(mismatch.sizes);
  });
}

TEST(Microkernels, TheCheckNoticesAWriteBeyondARow) {
  static Trial trial;
  check(trial, FloatTile{[](const Product& product, const float* panel, const float* bias, float* out, size_t width) {
          choose<FloatTile>().multiply(product, panel, bias, out, width);
          if (product.row_count == 3 && width == 5) out[width] = 7;
        }});
  EXPECT_STREQ(trial.mismatch.what, "tile");
  EXPECT_EQ(trial.mismatch.sizes[2], 5U);
}

}  // namespace
}  // namespace mote::testing
