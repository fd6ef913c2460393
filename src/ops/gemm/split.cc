#include "ops/gemm/split.h"

#include <limits>

#include "cpu/context_state.h"
#include "cpu/parallel.h"

namespace swath::ops {
namespace {

double estimate_cycles(const CoreCosts& costs, const SplitProblem& problem, const Split& split,
                       int64_t threads) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const int64_t parts = split.row_parts * split.column_parts;
  const double mean = (problem.cycles + real(split.row_parts) * problem.cycles_per_row_part +
                       real(split.column_parts) * problem.cycles_per_column_part) /
                          real(parts) +
                      costs.start_a_task;
  const double largest = problem.cycles * real(ceil_div(problem.row_steps, split.row_parts)) /
                         real(problem.row_steps) *
                         real(ceil_div(problem.column_steps, split.column_parts)) /
                         real(problem.column_steps);
  const double rounds = real(ceil_div(problem.count * parts, threads));
  return std::max(rounds * mean, largest) + largest * costs.straggler_share;
}

}  // namespace

Split choose_split(const Context& context, const SplitProblem& problem) {
  Split best{problem.least_row_parts, 1};
  const int64_t threads = context.threads();
  const int64_t most_tasks =
      task_count(context, problem.cycles * static_cast<double>(problem.count));
  if (most_tasks == 1 || problem.count * best.row_parts >= 4 * most_tasks) return best;

  const CoreCosts costs = costs_of(context);
  double least_cycles = std::numeric_limits<double>::infinity();
  for (int64_t tasks = std::min(threads, most_tasks); tasks <= most_tasks; tasks += threads) {
    for (int64_t columns = 1; columns <= std::min(problem.column_steps, tasks); ++columns) {
      const int64_t others = problem.count * columns;
      // Whole rounds of tasks, even where the cache asks for more parts than the threads do.
      const int64_t wanted = std::max(tasks, round_up(others * problem.least_row_parts, threads));
      const Split split{std::min(ceil_div(wanted, others), problem.row_steps), columns};
      const double cycles = estimate_cycles(costs, problem, split, threads);
      if (cycles < least_cycles) {
        least_cycles = cycles;
        best = split;
      }
    }
  }
  return best;
}

TaskPlan recent_plan(const Context& context, const std::array<int64_t, 5>& shapes,
                     FunctionRef<TaskPlan()> plan) {
  struct Entry {
    std::array<int64_t, 5> shapes{};
    std::array<int64_t, 3> machine{};
    TaskPlan plan;
  };
  thread_local std::array<Entry, 32> entries;
  thread_local size_t oldest = 0;
  const Context::State& state = context.state();
  const std::array<int64_t, 3> machine{state.threads, static_cast<int64_t>(state.isas.highest()),
                                       state.caches.l2};
  for (const Entry& entry : entries) {
    if (entry.shapes == shapes && entry.machine == machine) return entry.plan;
  }
  return (entries[oldest++ % entries.size()] = {shapes, machine, plan()}).plan;
}

}  // namespace swath::ops
