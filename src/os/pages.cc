#include "os/pages.h"

#include <sys/mman.h>
#include <unistd.h>

namespace swath::os {

constexpr int64_t kHugePage = 2 << 20;

void ask_for_huge_pages(std::byte* memory, int64_t bytes) {
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(memory) % kHugePage);
  const int64_t whole_pages = (bytes - skipped) / kHugePage;
  if (whole_pages > 0) madvise(memory + skipped, whole_pages * kHugePage, MADV_HUGEPAGE);
}

std::shared_ptr<std::byte[]> map_huge_pages(int64_t bytes) {
  const size_t length = static_cast<size_t>(bytes) + kHugePage;
  void* mapped = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* memory = static_cast<std::byte*>(mapped) + -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  ask_for_huge_pages(memory, bytes);
  return {memory, [=](std::byte*) { munmap(mapped, length); }};
}

void discard_pages(const std::byte* memory, int64_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(memory) % page);
  const int64_t pages = (bytes - skipped) / page;
  if (pages > 0) madvise(const_cast<std::byte*>(memory) + skipped, pages * page, MADV_DONTNEED);
}

}  // namespace swath::os
