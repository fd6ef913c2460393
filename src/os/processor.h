// What the system knows about the processor.
#pragma once

#include <array>
#include <cstdint>

namespace swath::os {

// The size of a core's cache for data at this level, or 0 if the system does not say.
int64_t data_cache_bytes(int core, int level);

#if defined(__aarch64__)
// The features that both the CPU and the system support, numbered as in Linux's HWCAP and HWCAP2.
std::array<uint64_t, 2> arm_capabilities();

// Of the calling thread, or 0 without SVE.
int sve_vector_bytes();

// A core's MIDR register, or 0 if the system does not say.
uint64_t arm_core_id(int core);
#elif defined(__x86_64__)
// Asks for AMX's registers, for every thread of the process. Linux refuses before version 5.16, and
// if a thread's signal stack is too small to save them.
bool permit_tile_data();
#endif

}  // namespace swath::os
