#include "os/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include "os/whole_pages.h"

namespace swath::os {

void ask_for_huge_pages(std::byte* memory, int64_t bytes) {
  const auto pages = whole_pages(memory, bytes, kHugePage);
  if (!pages.empty()) madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

void discard_pages(const std::byte* memory, int64_t bytes) {
  const auto pages = whole_pages(memory, bytes, sysconf(_SC_PAGESIZE));
  if (!pages.empty()) madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

}  // namespace swath::os
