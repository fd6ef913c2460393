#include "os/core_speeds.h"

#include <algorithm>

#include "os/windows/topology.h"

namespace swath::os {

// Windows ranks the kinds of core by "efficiency class", the fastest highest, but does not rate
// them.
CoreSpeeds read_core_speeds() {
  // What Linux's clocks give for the efficiency cores of Intel's laptops.
  constexpr double kEfficiencyCore = 0.55;
  std::map<int, int> classes;
  int top = 0;
  for_each_entry(RelationProcessorCore, [&](const TopologyEntry& entry) {
    // MinGW's headers have no name for the byte after `Flags`.
    const int rank = reinterpret_cast<const BYTE*>(&entry.Processor)[1];
    for (const int core : cores_in(entry.Processor.GroupMask[0])) classes[core] = rank;
    top = std::max(top, rank);
  });
  CoreSpeeds speeds;
  for (const auto& [core, rank] : classes) speeds[core] = rank == top ? 1 : kEfficiencyCore;
  if (std::ranges::all_of(speeds, [](const auto& core) { return core.second == 1; })) return {};
  return speeds;
}

}  // namespace swath::os
