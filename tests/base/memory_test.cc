#include "base/memory.h"

#include <thread>

#include <sys/mman.h>
#include <unistd.h>

#include <bit>

#include "base/shape_cache.h"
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
  nest();
}

// A sanitizer has an allocator of its own, which holds freed blocks back.
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(Memory, FreedBlocksLeaveTheResidentSetWhenAsked) {
  // Blocks this small come from the heap, where the last keeps the others from being trimmed.
  constexpr int64_t kBytes = 100 << 10;
  std::vector<AlignedBytes> blocks(100);
  std::vector<uintptr_t> middles;
  const uintptr_t page = sysconf(_SC_PAGESIZE);
  for (AlignedBytes& block : blocks) {
    block = allocate_aligned(kBytes);
    std::fill_n(block.get(), kBytes, std::byte{1});
    middles.push_back(reinterpret_cast<uintptr_t>(&block[kBytes / 2]) / page * page);
  }
  const auto count_resident = [&] {
    return std::count_if(middles.begin(), middles.end(), [&](uintptr_t middle) {
      unsigned char flags = 0;
      return mincore(std::bit_cast<void*>(middle), page, &flags) == 0 && (flags & 1) != 0;
    });
  };
  EXPECT_EQ(count_resident(), 100);
  blocks.erase(blocks.begin(), blocks.end() - 1);
  return_freed_memory();
  EXPECT_LT(count_resident(), 50);
}
#endif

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
