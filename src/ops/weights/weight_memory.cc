#include "ops/weights/weight_memory.h"

#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "os/pages.h"
#include "os/per_thread.h"

namespace swath::ops {
namespace {

// A slab is only addresses until it is written to.
constexpr int64_t kSlabBytes = 64 << 20;
// Small weights would waste most of a huge page, and large ones fill their own.
constexpr int64_t kLeastShared = 16 << 10, kMostShared = kSlabBytes / 8;

struct OpenSlab {
  std::weak_ptr<std::byte[]> memory;
  int64_t used = 0;
};

std::shared_ptr<std::byte[]> mapped(int64_t bytes) {
  std::shared_ptr<std::byte[]> memory;
  if (std::in_range<ptrdiff_t>(bytes)) memory = os::map_huge_pages(bytes);
  require(memory != nullptr, "out of memory: could not allocate ", bytes, " bytes");
  return memory;
}

}  // namespace

std::shared_ptr<std::byte[]> allocate_weights(int64_t bytes) {
  if (bytes < kLeastShared) return allocate_aligned(bytes);
  if (bytes > kMostShared) return mapped(bytes);
  // Each thread has its own, so a model's weights are not mixed with those of another.
  auto& [current, used] = os::per_thread<OpenSlab>();
  std::shared_ptr<std::byte[]> slab = current.lock();
  if (slab == nullptr || used + bytes > kSlabBytes) {
    current = slab = mapped(kSlabBytes);
    used = 0;
  }
  std::byte* block = slab.get() + used;
  used += round_up(bytes, kCacheLine);
  // A slab lives as long as any of its blocks, so those that die give back their pages.
  return {block, [slab, bytes](std::byte* memory) { os::discard_pages(memory, bytes); }};
}

}  // namespace swath::ops
