#include "swath/machine.h"

#include <atomic>
#include <chrono>
#include <cstring>

#include "base/memory.h"
#include "cpu/parallel.h"
#include "cpu/thread_pool.h"
#include "kernels/peak/peak.h"

namespace swath {
namespace {

// The best of many short tries, each of which returns its amount of work: noise only slows a try.
double best_billions_per_second(FunctionRef<double()> work) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::milliseconds(50);
  double best = 0;
  for (auto start = Clock::now(); start < deadline || best == 0; start = Clock::now()) {
    const double amount = work();
    best = std::max(
        best, amount / std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  }
  return best;
}

}  // namespace

CpuInfo cpu_info() {
  const CacheSizes caches = detect_caches();
  CpuInfo info{{}, caches.l1, caches.l2, usable_cores()};
  for (int index = 0; index < kIsaCount; ++index) {
    const auto isa = static_cast<Isa>(index);
    if (detect_isas().has(isa)) info.tiers.push_back(text(isa));
  }
  return info;
}

std::shared_ptr<Scheduler> pinned_workers(const std::vector<int>& cores) {
  require(cores.size() < kMaxThreads, "pinned_workers: there are ", cores.size(),
          " cores; the limit is ", kMaxThreads - 1);
  return std::make_shared<ThreadPool>(static_cast<int>(cores.size()) + 1, cores);
}

MachineLimits measure_limits(const Context& context, int64_t working_set) {
  require(working_set >= 2, "measure_limits: working_set is ", working_set,
          "; it must be 2 or more");
  const int threads = context.threads();
  MachineLimits limits;
  const auto multiply_add = kernels::select<kernels::PeakFamily>(context, {}).function();
  limits.gflops = best_billions_per_second([&] {
    std::atomic<double> done = 0;
    parallel_for(context, threads, {},
                 [&](int64_t, std::byte*) { done += multiply_add(1 << 18, 1); });
    return 2 * done;
  });

  const int64_t half = working_set / 2;
  const AlignedBytes memory = allocate_aligned(2 * half);
  std::memset(memory.get(), 1, 2 * half);
  limits.gigabytes_per_second = best_billions_per_second([&] {
    parallel_for(context, threads, {}, [&](int64_t index, std::byte*) {
      const Interval part = even_part(half, threads, index);
      std::memcpy(&memory[half + part.begin], &memory[part.begin], part.size());
    });
    return static_cast<double>(2 * half);
  });
  return limits;
}

std::string version() { return SWATH_VERSION; }

}  // namespace swath
