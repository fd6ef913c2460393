// Memory for packed weights, which every run reads from start to end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace swath::ops {

// Uninitialised, and aligned to a cache line. Most layers' weights are smaller than a huge page,
// so they share such pages, in the order that they are packed. That lets a core read a third more
// in a second. Safe from many threads.
std::shared_ptr<std::byte[]> allocate_weights(int64_t bytes);

}  // namespace swath::ops
