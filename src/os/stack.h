// How much stack the calling thread has left.
#pragma once

#include <cstdint>

namespace swath::os {

// False only if it is known to have fewer bytes than that.
#if defined(__linux__)
bool has_stack_for(int64_t bytes);
#else
// Other systems give a thread 512 KiB or more, where musl gives 128.
inline bool has_stack_for(int64_t /*bytes*/) { return true; }
#endif

}  // namespace swath::os
