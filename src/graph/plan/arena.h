// The memory planner: where in one block each intermediate tensor goes.
#pragma once

#include <cstdint>
#include <span>

namespace swath::graph {

struct ArenaBuffer {
  int64_t bytes = 0;
  // The steps that first write it and last read it.
  int first_step = 0, last_step = 0;
  // A buffer of the same size whose place it takes, if that one ends where this one starts.
  int successor_of = -1;
  int64_t offset = 0;
};

// Sets each buffer's offset, and returns the arena's size.
int64_t lay_out(std::span<ArenaBuffer> buffers, int steps);

}  // namespace swath::graph
