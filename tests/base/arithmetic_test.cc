#include "base/arithmetic.h"

#include "support/expect.h"

namespace swath::test {
namespace {

TEST(Arithmetic, DivisionsRoundAsNamed) {
  EXPECT_EQ(ceil_div(0, 4), 0);
  EXPECT_EQ(ceil_div(INT64_MAX, 2), int64_t{1} << 62);
  EXPECT_EQ(round_up(9, 4), 12);
  EXPECT_EQ(floor_div(-1, 4), -1);
  EXPECT_EQ(floor_div(-4, 4), -1);
  EXPECT_EQ(floor_mod(-1, 4), 3);
}

TEST(Arithmetic, OverflowIsAnError) {
  EXPECT_EQ(checked_add(INT64_MAX - 1, 1), INT64_MAX);
  EXPECT_EQ(checked_mul(-(int64_t{1} << 62), 2), INT64_MIN);
  EXPECT_TRUE(throws([] { checked_add(INT64_MAX, 1); }, "9223372036854775807 + 1 is too large"));
  EXPECT_TRUE(throws([] { checked_add(INT64_MIN, -1); }, "too large"));
  EXPECT_TRUE(throws([] { checked_mul(int64_t{1} << 62, 2); }, "too large"));
  EXPECT_TRUE(throws([] { checked_mul(INT64_MIN, -1); }, "too large"));
}

TEST(Arithmetic, EvenPartsCoverTheWhole) {
  for (const int64_t total : {int64_t{0}, int64_t{3}, int64_t{100}, INT64_MAX}) {
    int64_t next = 0;
    for (int64_t index = 0; index < 7; ++index) {
      const Interval part = even_part(total, 7, index);
      EXPECT_EQ(std::exchange(next, part.end), part.begin);
      EXPECT_TRUE(part.size() == total / 7 || part.size() == total / 7 + 1);
    }
    EXPECT_EQ(next, total);
  }
}

}  // namespace
}  // namespace swath::test
