// For each system's pages.cc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace swath::os {

inline constexpr int64_t kHugePage = 2 << 20;

// The pages of this size that lie wholly within a block.
inline std::span<std::byte> whole_pages(const std::byte* memory, int64_t bytes, int64_t page) {
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(memory) % page);
  const int64_t pages = (bytes - skipped) / page;
  if (pages <= 0) return {};
  return {const_cast<std::byte*>(memory) + skipped, static_cast<size_t>(pages * page)};
}

}  // namespace swath::os
