#include "swath/int128.h"

#include <gtest/gtest.h>

#include <random>

namespace swath::test {
namespace {

using detail::TwoWordInteger;

template <class Wide>
Wide from_words(int64_t high, uint64_t low) {
  return Wide(high) << 64 | low;
}

TEST(TwoWordInteger, KnownAnswers) {
  const TwoWordInteger most = UINT64_MAX;
  EXPECT_TRUE(most + 1 == TwoWordInteger(1) << 64);
  EXPECT_TRUE(most * INT64_MIN == from_words<TwoWordInteger>(INT64_MIN, uint64_t{1} << 63));
  EXPECT_TRUE(most * -7 / most == -7 && (most * -7 - 3) % most == -3 && -most < INT64_MIN);
  EXPECT_TRUE(TwoWordInteger(-0x1p100) == TwoWordInteger(-1) << 100 && TwoWordInteger(-2.9) == -2);
  // A tie goes to the even neighbour, but the last bit of all breaks it.
  const TwoWordInteger tie = (TwoWordInteger(1) << 120) + (TwoWordInteger(1) << 67);
  EXPECT_EQ(static_cast<double>(tie), 0x1p120);
  EXPECT_EQ(static_cast<double>(-tie - 1), -0x1.0000000000001p120);
}

#if defined(__SIZEOF_INT128__) && !defined(_MSC_VER)
TEST(TwoWordInteger, MatchesTheCompilers) {
  using Native = detail::Int128;
  const auto soft = [](Native x) {
    return from_words<TwoWordInteger>(static_cast<int64_t>(x >> 64), static_cast<uint64_t>(x));
  };
  std::mt19937_64 random(1);
  const auto draw = [&](int bits) {
    const auto high = static_cast<int64_t>(random());
    return from_words<Native>(high, random()) >> (128 - bits);
  };
  for (int a_bits = 1; a_bits < 128; ++a_bits) {
    for (int b_bits = 1; b_bits < 128; b_bits += 3) {
      const Native a = draw(a_bits), b = draw(b_bits);
      const TwoWordInteger x = soft(a), y = soft(b);
      ASSERT_TRUE(x + y == soft(a + b) && x - y == soft(a - b) && (x < y) == (a < b));
      ASSERT_TRUE(b == 0 || (x / y == soft(a / b) && x % y == soft(a % b)));
      ASSERT_TRUE(a_bits + b_bits > 127 ||
                  (x * y == soft(a * b) && (x << b_bits) == soft(a << b_bits)));
      const auto real = static_cast<double>(a);
      ASSERT_EQ(static_cast<double>(x), real);
      ASSERT_TRUE(TwoWordInteger(real) == soft(static_cast<Native>(real)));
      ASSERT_EQ(static_cast<int32_t>(x), static_cast<int32_t>(a));
    }
  }
}
#endif

}  // namespace
}  // namespace swath::test
