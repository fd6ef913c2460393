#include "cpu/parallel.h"

#include <atomic>
#include <exception>
#include <new>

#include "base/memory.h"
#include "cpu/context_state.h"

namespace swath {
namespace {

constexpr int64_t kTasksPerThread = 4;

struct alignas(kCacheLine) Stretch {
  std::atomic<int64_t> next;
  int64_t end;
};

struct SharedLoop {
  FunctionRef<void(int64_t, std::byte*)> task;
  Denormals denormals;
  int threads;
  Stretch* stretches;
  std::byte* scratch;
  int64_t scratch_bytes;
  std::atomic<bool> failed{false};
  std::exception_ptr failure{};
};

void work_on(void* argument, int thread) {
  auto& loop = *static_cast<SharedLoop*>(argument);
  const FloatMode mode(loop.denormals);
  std::byte* scratch = loop.scratch + thread * loop.scratch_bytes;
  try {
    for (int turn = 0; turn < loop.threads; ++turn) {
      Stretch& stretch = loop.stretches[(thread + turn) % loop.threads];
      while (stretch.next.load(std::memory_order_relaxed) < stretch.end && !loop.failed) {
        const int64_t index = stretch.next.fetch_add(1, std::memory_order_relaxed);
        if (index < stretch.end) loop.task(index, scratch);
      }
    }
  } catch (...) {
    if (!loop.failed.exchange(true)) loop.failure = std::current_exception();
  }
}

}  // namespace

void parallel_for(const Context& context, int64_t count, const ParallelOptions& options,
                  FunctionRef<void(int64_t, std::byte*)> task) {
  if (count <= 0) return;
  const Context::State& state = context.state();
  const auto threads = static_cast<int>(std::min<int64_t>(state.threads, count));
  const int64_t scratch_bytes = round_up(options.scratch_bytes, kCacheLine);
  // The caller's thread owns all the working space, so a worker never has to allocate.
  const Scratch memory(checked_mul(threads, checked_add(scratch_bytes, sizeof(Stretch))));
  if (threads == 1) {
    const FloatMode mode(options.denormals);
    for (int64_t index = 0; index < count; ++index) task(index, memory.data());
    return;
  }

  auto* stretches = memory.data<Stretch>();
  for (int thread = 0; thread < threads; ++thread) {
    const Interval part = even_part(count, threads, thread);
    new (stretches + thread) Stretch{{part.begin}, part.end};
  }
  std::byte* scratch = memory.data() + threads * sizeof(Stretch);
  SharedLoop loop{task, options.denormals, threads, stretches, scratch, scratch_bytes};
  state.scheduler->run(threads, work_on, &loop);
  if (loop.failure) std::rethrow_exception(loop.failure);
}

int64_t task_count(const Context& context, double cycles) {
  const int64_t threads = context.state().threads;
  if (threads == 1) return 1;
  const auto most = static_cast<double>(threads * kTasksPerThread);
  const auto tasks = static_cast<int64_t>(std::clamp(cycles / kCyclesPerTask, 1.0, most));
  return tasks > threads ? tasks / threads * threads : tasks;
}

void parallel_ranges(const Context& context, int64_t items, double cycles_per_item,
                     const ParallelOptions& options, FunctionRef<void(Interval, std::byte*)> task) {
  const int64_t tasks =
      std::min(items, task_count(context, static_cast<double>(items) * cycles_per_item));
  parallel_for(context, tasks, options, [&](int64_t index, std::byte* scratch) {
    task(even_part(items, tasks, index), scratch);
  });
}

void parallel_ranges(const Context& context, int64_t items, double cycles_per_item,
                     FunctionRef<void(Interval)> task) {
  parallel_ranges(context, items, cycles_per_item, {},
                  [&](Interval range, std::byte*) { task(range); });
}

}  // namespace swath
