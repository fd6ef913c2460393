#include "os/windows/topology.h"

#include <vector>

namespace swath::os {

Cores cores_in(const GROUP_AFFINITY& affinity) {
  Cores cores;
  for (int place = 0; place < kGroupSize; ++place) {
    if (affinity.Mask >> place & 1) cores.insert(affinity.Group * kGroupSize + place);
  }
  return cores;
}

void for_each_entry(LOGICAL_PROCESSOR_RELATIONSHIP kind,
                    const std::function<void(const TopologyEntry&)>& visit) {
  DWORD size = 0;
  GetLogicalProcessorInformationEx(kind, nullptr, &size);
  std::vector<std::byte> entries(size);
  const auto entry_at = [&](DWORD at) {
    return reinterpret_cast<TopologyEntry*>(entries.data() + at);
  };
  if (!GetLogicalProcessorInformationEx(kind, entry_at(0), &size)) return;
  for (DWORD at = 0; at < size; at += entry_at(at)->Size) visit(*entry_at(at));
}

}  // namespace swath::os
