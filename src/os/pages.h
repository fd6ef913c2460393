// Pages of memory, and advice to the system about them. No advice changes what live memory holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace swath::os {

// Backs the whole huge pages within this block with huge pages, where the system has them.
void ask_for_huge_pages(std::byte* memory, int64_t bytes);

// Fresh pages, which are huge ones where the system has them. The allocator's memory may have been
// on small pages before, and would stay there. Null if there is no memory.
std::shared_ptr<std::byte[]> map_huge_pages(int64_t bytes);

// Gives back the whole pages within a block that will not be read again.
void discard_pages(const std::byte* memory, int64_t bytes);

}  // namespace swath::os
