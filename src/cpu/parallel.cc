#include "cpu/parallel.h"

#include <atomic>
#include <cmath>
#include <exception>
#include <new>

#include "base/memory.h"
#include "base/run_budget.h"
#include "base/scratch_team.h"
#include "cpu/context_state.h"

namespace swath {
namespace {

// The first is for equal cores. If one core is slower, there are as many times more tasks, up to
// the second, so that the others wait no longer for its last task.
constexpr double kTasksPerThread = 4, kMostTasksPerThread = 16;
// A time limit is looked at between tasks, so under one they are kept this short.
constexpr double kCyclesPerTimeCheck = 2e7;

// Where part `index` of `total` items starts. Unlike `even_part` it spreads the longer parts, so a
// thread's parts add up to the same fraction of the items however many there are.
int64_t boundary(int64_t total, int64_t parts, int64_t index) {
  return total / parts * index + total % parts * index / parts;
}

// One thread's tasks. It takes them from the front and others from the back, so what each thread
// does stays in one piece.
struct alignas(kCacheLine) Share {
  bool claim() {
    return left.load(std::memory_order_relaxed) > 0 &&
           left.fetch_sub(1, std::memory_order_relaxed) > 0;
  }

  std::atomic<int64_t> left, end;
  int64_t begin;
};

// The shares follow it in memory, so a worker can fetch its own without first waiting for this.
struct alignas(kCacheLine) SharedLoop {
  Share* shares() { return reinterpret_cast<Share*>(this + 1); }

  FunctionRef<void(int64_t, std::byte*)> task;
  std::byte* scratch;
  int64_t scratch_bytes;
  ScratchStack* stacks;
  int threads;
  Denormals denormals;
  std::exception_ptr& failure;
  std::atomic<bool> failed{false};
};

void work_on(void* argument, int thread) {
  auto& loop = *static_cast<SharedLoop*>(argument);
  Share& own = loop.shares()[thread];
  __builtin_prefetch(&own, 1);
  const FloatMode mode(loop.denormals);
  const ScratchTeam::Member member(loop.stacks[thread]);
  std::byte* scratch = loop.scratch + thread * loop.scratch_bytes;
  try {
    for (int64_t index = own.begin; own.claim() && !loop.failed; ++index) loop.task(index, scratch);
    for (int turn = 1; turn < loop.threads; ++turn) {
      Share& other = loop.shares()[(thread + turn) % loop.threads];
      while (other.claim() && !loop.failed) loop.task(--other.end, scratch);
    }
  } catch (...) {
    if (!loop.failed.exchange(true)) loop.failure = std::current_exception();
  }
}

// The lambda captures by value, so a worker fetches one cache line and not one for each reference.
template <class Task>
void for_ranges(const Context& context, int64_t items, double cycles_per_item,
                const ParallelOptions& options, const Task& task) {
  const double cycles = static_cast<double>(items) * cycles_per_item;
  const double checks = RunBudget::timed() != nullptr ? cycles / kCyclesPerTimeCheck : 0;
  const int64_t tasks = std::min(
      items, std::max(task_count(context, cycles), static_cast<int64_t>(std::min(checks, 1e9))));
  parallel_for(context, tasks, options, [items, tasks, task](int64_t index, std::byte* scratch) {
    task({boundary(items, tasks, index), boundary(items, tasks, index + 1)}, scratch);
  });
}

void run_tasks(const Context& context, int64_t count, const ParallelOptions& options,
               FunctionRef<void(int64_t, std::byte*)> task) {
  if (count <= 0) return;
  const Context::State& state = context.state();
  const auto threads = static_cast<int>(std::min<int64_t>(state.threads, count));
  const int64_t scratch_bytes = round_up(options.scratch_bytes, kCacheLine);
  // The caller's thread owns all the working space, so a worker never has to allocate.
  const int64_t header_bytes = sizeof(SharedLoop) + threads * sizeof(Share);
  const Scratch memory(checked_add(header_bytes, checked_mul(threads, scratch_bytes)));
  std::byte* scratch = memory.data() + header_bytes;
  if (threads == 1) {
    const FloatMode mode(options.denormals);
    for (int64_t index = 0; index < count; ++index) task(index, scratch);
    return;
  }

  ScratchTeam team(threads);
  std::exception_ptr failure;
  auto* loop = new (memory.data())
      SharedLoop{task, scratch, scratch_bytes, team.stacks(), threads, options.denormals, failure};
  for (int thread = 0; thread < threads; ++thread) {
    const Interval part{boundary(count, threads, thread), boundary(count, threads, thread + 1)};
    new (loop->shares() + thread) Share{{part.size()}, {part.end}, part.begin};
  }
  state.scheduler->run(threads, work_on, loop);
  if (failure) std::rethrow_exception(failure);
  team.grow_alike();
}

}  // namespace

void parallel_for(const Context& context, int64_t count, const ParallelOptions& options,
                  FunctionRef<void(int64_t, std::byte*)> task) {
  const RunBudget* budget = RunBudget::timed();
  if (budget == nullptr) return run_tasks(context, count, options, task);
  run_tasks(context, count, options, [&](int64_t index, std::byte* scratch) {
    budget->require_time_left();
    task(index, scratch);
  });
}

int64_t task_count(const Context& context, double cycles) {
  const int64_t threads = context.state().threads;
  if (threads == 1) return 1;
  const double each = std::min(kTasksPerThread * context.state().slowdown, kMostTasksPerThread);
  const double most = static_cast<double>(threads) * std::round(each);
  const auto tasks = static_cast<int64_t>(std::clamp(cycles / kCyclesPerTask, 1.0, most));
  return tasks > threads ? tasks / threads * threads : tasks;
}

void parallel_ranges(const Context& context, int64_t items, double cycles_per_item,
                     const ParallelOptions& options, FunctionRef<void(Interval, std::byte*)> task) {
  for_ranges(context, items, cycles_per_item, options, task);
}

void parallel_ranges(const Context& context, int64_t items, double cycles_per_item,
                     FunctionRef<void(Interval)> task) {
  for_ranges(context, items, cycles_per_item, {},
             [task](Interval range, std::byte*) { task(range); });
}

}  // namespace swath
