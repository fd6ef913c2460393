#include "base/memory.h"

#include <thread>

#include "base/shape_cache.h"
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

TEST(ShapeCache, ForgetsWhatWasUsedLeastRecently) {
  const ShapeCache<int, int, 2> cache;
  std::vector<int> prepared;
  for (const int key : {1, 2, 1, 3, 1, 2}) {
    const auto entry = cache.get(key, [&] {
      prepared.push_back(key);
      return std::make_shared<const int>(key);
    });
    EXPECT_EQ(*entry, key);
  }
  EXPECT_EQ(prepared, (std::vector{1, 2, 3, 2}));
}

TEST(ShapeCache, AHitDoesNotWaitForAnotherKey) {
  const ShapeCache<int, int, 2> cache;
  const auto refuse = []() -> std::shared_ptr<const int> { fail("prepared again"); };
  cache.get(1, [] { return std::make_shared<const int>(1); });
  std::thread same_key;
  cache.get(2, [&] {
    std::thread([&] { EXPECT_EQ(*cache.get(1, refuse), 1); }).join();
    same_key = std::thread([&] { EXPECT_EQ(*cache.get(2, refuse), 2); });
    return std::make_shared<const int>(2);
  });
  same_key.join();
  EXPECT_TRUE(throws([&] { cache.get(3, refuse); }, "prepared again"));
  EXPECT_EQ(count_allocations([&] { cache.get(1, refuse), cache.get(2, refuse); }), 0);
}

}  // namespace
}  // namespace swath::test
