// Splits work among a context's threads.
//
// Results must have the same bits on any number of threads, so how work is cut may change which
// thread computes an output, but never the order of the sums within it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/function_ref.h"
#include "cpu/float_mode.h"
#include "swath/context.h"

namespace swath {

inline constexpr int kMaxThreads = 1024;

// Less work than this, in rough CPU cycles, is not worth handing to another thread.
inline constexpr int64_t kCyclesPerTask = 8000;

struct ParallelOptions {
  // Working space for each thread, aligned to a cache line and reused from task to task.
  int64_t scratch_bytes = 0;
  Denormals denormals = Denormals::kKeep;
};

// Calls `task(index, scratch)` for each index below `count`. Each thread starts on its own stretch
// of indices, so consecutive layers find their data in that core's cache, and then helps the
// others. An exception from a task is thrown here once the threads have stopped.
void parallel_for(const Context& context, int64_t count, const ParallelOptions& options,
                  FunctionRef<void(int64_t index, std::byte* scratch)> task);

// How many tasks to cut `cycles` of work into: a few for each thread, for cores of unequal speed.
int64_t task_count(const Context& context, double cycles);

// Covers [0, items) with calls of `task(range, scratch)`. Small jobs run inline as one range.
void parallel_ranges(const Context& context, int64_t items, double cycles_per_item,
                     const ParallelOptions& options,
                     FunctionRef<void(Interval range, std::byte* scratch)> task);

// The same, for work that needs no options.
void parallel_ranges(const Context& context, int64_t items, double cycles_per_item,
                     FunctionRef<void(Interval range)> task);

}  // namespace swath
