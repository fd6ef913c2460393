#include "base/shape_cache.h"

#include <thread>
#include <vector>

#include "base/check.h"
#include "support/expect.h"

namespace swath::test {
namespace {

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
