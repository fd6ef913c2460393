#include "os/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include "os/whole_pages.h"

namespace swath::os {

// Apple silicon has pages of one size, 16 KiB.
void ask_for_huge_pages(std::byte* /*memory*/, int64_t /*bytes*/) {}

// Here MADV_DONTNEED would keep the contents, and so write them to the swap file.
void discard_pages(const std::byte* memory, int64_t bytes) {
  const auto pages = whole_pages(memory, bytes, sysconf(_SC_PAGESIZE));
  if (!pages.empty()) madvise(pages.data(), pages.size(), MADV_FREE);
}

}  // namespace swath::os
