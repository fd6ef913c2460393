#include "os/pages.h"

#include <sys/mman.h>

#include "os/whole_pages.h"

namespace swath::os {

std::shared_ptr<std::byte[]> map_huge_pages(int64_t bytes) {
  const size_t length = static_cast<size_t>(bytes) + kHugePage;
  void* mapped = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* memory = static_cast<std::byte*>(mapped) + -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  ask_for_huge_pages(memory, bytes);
  return {memory, [=](std::byte*) { munmap(mapped, length); }};
}

}  // namespace swath::os
