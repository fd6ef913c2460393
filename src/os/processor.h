// What the system knows about the processor.
#pragma once

#include <array>
#include <cstdint>

namespace swath::os {

// The size of the first core's cache for data at this level, or 0 if the system does not say.
int64_t data_cache_bytes(int level);

#if defined(__aarch64__)
// The features that both the CPU and the system support, numbered as in Linux's HWCAP and HWCAP2.
std::array<uint64_t, 2> arm_capabilities();

// The first core's MIDR register, or 0 if the system does not say.
uint64_t arm_core_id();
#endif

}  // namespace swath::os
