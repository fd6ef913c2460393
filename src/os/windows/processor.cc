#include "os/processor.h"

#include "os/windows/topology.h"

namespace swath::os {

int64_t data_cache_bytes(int core, int level) {
  int64_t bytes = 0;
  for_each_entry(RelationCache, [&](const TopologyEntry& entry) {
    const CACHE_RELATIONSHIP& cache = entry.Cache;
    if (cache.Level != level || cache.Type == CacheInstruction) return;
    if (cores_in(cache.GroupMask).contains(core)) bytes = cache.CacheSize;
  });
  return bytes;
}

// There is nothing to ask for: a Windows that knows tiles makes room when a thread first uses them.
bool permit_tile_data() {
  constexpr int kTileData = 18;  // its bit in XCR0
  return (GetEnabledXStateFeatures() >> kTileData & 1) != 0;
}

}  // namespace swath::os
