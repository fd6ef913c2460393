#include "os/pages.h"

#include "os/whole_pages.h"
#include "os/windows/api.h"

namespace swath::os {

// Windows gives large pages only to a privileged user, and never in place of small ones.
void ask_for_huge_pages(std::byte* /*memory*/, int64_t /*bytes*/) {}

std::shared_ptr<std::byte[]> map_huge_pages(int64_t bytes) {
  void* mapped = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (mapped == nullptr) return nullptr;
  return {static_cast<std::byte*>(mapped),
          [](std::byte* memory) { VirtualFree(memory, 0, MEM_RELEASE); }};
}

void discard_pages(const std::byte* memory, int64_t bytes) {
  const auto pages = whole_pages(memory, bytes, kPageBytes);
  if (pages.empty()) return;
  // The first call drops their contents, and the second takes them out of the working set.
  VirtualAlloc(pages.data(), pages.size(), MEM_RESET, PAGE_READWRITE);
  VirtualUnlock(pages.data(), pages.size());
}

}  // namespace swath::os
