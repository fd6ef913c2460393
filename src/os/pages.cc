#include "os/pages.h"

#include <sys/mman.h>

namespace swath::os {

void ask_for_huge_pages(std::byte* memory, int64_t bytes) {
  constexpr int64_t kHugePage = 2 << 20;
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(memory) % kHugePage);
  const int64_t whole_pages = (bytes - skipped) / kHugePage;
  if (whole_pages > 0) madvise(memory + skipped, whole_pages * kHugePage, MADV_HUGEPAGE);
}

}  // namespace swath::os
