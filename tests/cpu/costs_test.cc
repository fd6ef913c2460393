#include "cpu/costs.h"

#include <gtest/gtest.h>

#include <string_view>

namespace swath::test {
namespace {

TEST(Costs, ACoreTakesItsOwnRowOrTheDefault) {
  EXPECT_TRUE(std::string_view(cost_row({"Unknown", 6, 106}).name).starts_with("any"));
#if defined(__x86_64__)
  EXPECT_STREQ(cost_row({"GenuineIntel", 6, 108}).name, "Ice Lake");
  EXPECT_STREQ(cost_row({"GenuineIntel", 6, 109}).name, "any x86-64");
#endif
}

}  // namespace
}  // namespace swath::test
