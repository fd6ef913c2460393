// Cuts a product into tasks, by its rows, by its columns or by both.
#pragma once

#include "base/arithmetic.h"
#include "base/function_ref.h"
#include "cpu/costs.h"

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

// For a product whose operands all come with the call, and which so has nothing prepared.
struct TaskPlan {
  Split split;
  double cycles_per_task = 0;
};

// The thread remembers its latest plans, so that repeating a call weighs no costs. `shapes` is all
// that `plan` depends on beside the context.
TaskPlan recent_plan(const Context& context, const std::array<int64_t, 5>& shapes,
                     FunctionRef<TaskPlan()> plan);

// Like `even_part`, but the longer parts are spread out, so any run of parts is a fair share.
constexpr Interval spread_part(int64_t total, int64_t parts, int64_t index) {
  if (parts == 1) return {0, total};
  const auto edge = [&](int64_t i) { return total / parts * i + total % parts * i / parts; };
  return {edge(index), edge(index + 1)};
}

// The size of the fewest nearly equal parts that are no larger than `most`.
constexpr int64_t even_size(int64_t total, int64_t most) {
  return ceil_div(total, ceil_div(total, most));
}

}  // namespace swath::ops
