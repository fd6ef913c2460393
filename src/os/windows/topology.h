// The machine's cores and caches. Windows puts cores in groups of at most 64, and here a core's
// number is 64 times its group, plus its place there.
#pragma once

#include <functional>

#include "os/threads.h"
#include "os/windows/api.h"

namespace swath::os {

inline constexpr int kGroupSize = 64;

Cores cores_in(const GROUP_AFFINITY& affinity);

using TopologyEntry = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;

// Visits each physical core, or each cache.
void for_each_entry(LOGICAL_PROCESSOR_RELATIONSHIP kind,
                    const std::function<void(const TopologyEntry&)>& visit);

}  // namespace swath::os
