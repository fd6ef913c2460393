#include "base/memory.h"

#include "ops/weights/weight_memory.h"
#include "support/expect.h"

namespace swath::test {
namespace {

TEST(Scratch, NestsAndIsReused) {
  const auto nest = [] {
    const Scratch outer(1000);
    std::fill_n(outer.data<char>(), 1000, 1);
    const Scratch inner(5000);
    std::fill_n(inner.data<char>(), 5000, 2);
    EXPECT_EQ(std::count(outer.data<char>(), outer.data<char>() + 1000, 1), 1000);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(inner.data()) % kCacheLine, 0U);
  };
  nest();
  EXPECT_EQ(count_allocations(nest), 0);
  EXPECT_TRUE(throws([] { Scratch(int64_t{1} << 60); }, "out of memory"));
  // In 32 bits, this would be a small size.
  EXPECT_TRUE(throws([] { ops::allocate_weights((int64_t{1} << 60) + 64); }, "out of memory"));
  nest();
}

TEST(ScratchLayout, GivesEachArrayItsOwnLines) {
  ScratchLayout layout;
  EXPECT_EQ(layout.add<char>(65).offset, 0);
  EXPECT_EQ(layout.add<float>(1).offset, 128);
  EXPECT_EQ(layout.bytes(), 192);
  EXPECT_TRUE(throws([&] { layout.add<double>(INT64_MAX / 4); }, "too large"));
}

}  // namespace
}  // namespace swath::test
