// Advice to the system about memory. None of it changes what live memory holds.
#pragma once

#include <cstddef>
#include <cstdint>

namespace swath::os {

// Backs the whole huge pages within this block with huge pages, where the system has them.
void ask_for_huge_pages(std::byte* memory, int64_t bytes);

// Gives back the whole pages within a block that will not be read again.
void discard_pages(const std::byte* memory, int64_t bytes);

}  // namespace swath::os
