#include "os/pages.h"

#include <sys/mman.h>
#include <unistd.h>

namespace swath::os {

void ask_for_huge_pages(std::byte* memory, int64_t bytes) {
  constexpr int64_t kHugePage = 2 << 20;
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(memory) % kHugePage);
  const int64_t whole_pages = (bytes - skipped) / kHugePage;
  if (whole_pages > 0) madvise(memory + skipped, whole_pages * kHugePage, MADV_HUGEPAGE);
}

void discard_pages(const std::byte* memory, int64_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(memory) % page);
  const int64_t pages = (bytes - skipped) / page;
  if (pages > 0) madvise(const_cast<std::byte*>(memory) + skipped, pages * page, MADV_DONTNEED);
}

}  // namespace swath::os
