// Cuts a product into tasks, by its rows, by its columns or by both.
#pragma once

#include <cstdint>

#include "base/arithmetic.h"
#include "swath/context.h"

namespace swath::ops {

struct SplitProblem {
  // Independent products of this shape.
  int64_t count = 1;
  // The finest cuts that there can be, and the fewest parts of the rows that fit the cache.
  int64_t row_steps = 1, column_steps = 1;
  int64_t least_row_parts = 1;
  // For one whole product: its arithmetic, and what is spent again for each further part.
  double cycles = 0, cycles_per_row_part = 0, cycles_per_column_part = 0;
};

struct Split {
  int64_t row_parts = 1, column_parts = 1;
};

// Deep layers end up cut by columns, so that each thread reads only its own weights.
Split choose_split(const Context& context, const SplitProblem& problem);

// Like `even_part`, but the longer parts are spread out, so any run of parts is a fair share.
constexpr Interval spread_part(int64_t total, int64_t parts, int64_t index) {
  const auto edge = [&](int64_t i) { return total / parts * i + total % parts * i / parts; };
  return {edge(index), edge(index + 1)};
}

// The size of the fewest nearly equal parts that are no larger than `most`.
constexpr int64_t even_size(int64_t total, int64_t most) {
  return ceil_div(total, ceil_div(total, most));
}

// Roughly what one core reads in a cycle from the shared cache, and from main memory.
inline constexpr double kSharedCacheBytesPerCycle = 20;
inline constexpr double kMemoryBytesPerCycle = 4;

// In a network the weights come from main memory. Prefetching overlaps most of that with the
// arithmetic.
constexpr double with_waiting(double cycles, double weight_bytes) {
  const double waiting = weight_bytes / kMemoryBytesPerCycle;
  return std::max(cycles, waiting) + std::min(cycles, waiting) / 4;
}

}  // namespace swath::ops
