#include "swath/context.h"

#include <atomic>
#include <cstdlib>
#include <thread>

#include "base/check.h"
#include "base/memory.h"
#include "cpu/cores.h"
#include "cpu/environment.h"
#include "cpu/parallel.h"
#include "os/threads.h"
#include "support/expect.h"
#include "support/system.h"
#include "swath/machine.h"

namespace swath::test {
namespace {

// Sets an environment variable for the length of a scope.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    set_variable(name, value.c_str());
  }
  ~Variable() { set_variable(name_, before_ ? before_->c_str() : nullptr); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

Context context_with(const std::string& threads, const std::string& isa) {
  const Variable first("SWATH_THREADS", threads);
  const Variable second("SWATH_ISA", isa);
  return context_from_environment();
}

TEST(Context, TakesItsOptions) {
  const CpuInfo cpu = cpu_info();
  EXPECT_EQ(Context().threads(), default_threads());
  EXPECT_TRUE(default_threads() == cpu.cores || !core_speeds().empty());
  EXPECT_EQ(Context().isa(), cpu.tiers.back());
  EXPECT_EQ(Context({.threads = 5}).threads(), 5);
  for (const std::string& tier : cpu.tiers) {
    EXPECT_EQ(Context({.threads = 1, .isa = tier}).isa(), tier);
  }
  EXPECT_TRUE(throws([] { Context({.threads = -1}); }, "threads is -1"));
  EXPECT_TRUE(throws([] { Context({.threads = 1025}); }, "it must be from 1 to 1024"));
  EXPECT_TRUE(throws([] { Context({.isa = "mmx"}); }, "isa is 'mmx'; the choices are"));
}

TEST(Context, ReadsTheEnvironment) {
  const CpuInfo cpu = cpu_info();
  const Context set = context_with("3", cpu.tiers.front());
  EXPECT_EQ(set.threads(), 3);
  EXPECT_EQ(set.isa(), cpu.tiers.front());
  const Context empty = context_with("", "");
  EXPECT_EQ(empty.threads(), default_threads());
  EXPECT_EQ(empty.isa(), cpu.tiers.back());
  for (const char* threads : {"two", "2.5", "-1", "99999999999"}) {
    EXPECT_TRUE(throws([&] { context_with(threads, ""); }, "SWATH_THREADS")) << threads;
  }
  EXPECT_TRUE(throws([] { context_with("", "mmx"); }, "SWATH_ISA"));
}

#if defined(SWATH_HAS_AFFINITY)
TEST(Context, CountsOnlyTheCoresInItsAffinityMask) {
  std::thread([] {
    pin_this_thread();
    EXPECT_EQ(Context().threads(), 1);
  }).join();
}

// The cores of the worker that runs a task.
os::Cores cores_of_worker(const Context& context) {
  std::atomic<int> arrived = 0;
  os::Cores cores;
  parallel_for(context, 2, {}, [&](int64_t index, std::byte*) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
    if (index == 1) cores = os::cores_of_caller();
  });
  return cores;
}

TEST(Context, APinnedCallersWorkersUseTheCoresOfTheProcess) {
  const os::Cores all = os::cores_of_caller();
  std::thread([&] {
    pin_this_thread();
    EXPECT_EQ(cores_of_worker(Context({.threads = 2})), all);
  }).join();
}
#endif

// Hands every task to a thread that has never run one.
class FreshThreads final : public Scheduler {
 public:
  int threads() const override { return 3; }
  void run(int count, Task task, void* argument) override {
    // The first to run takes all the work, and it is another each time.
    ++turn_;
    for (int i = 0; i < count; ++i) {
      const auto work = [&] { task(argument, (i + turn_) % count); };
      std::thread([&] { allocations += count_allocations(work); }).join();
    }
  }

  int64_t allocations = 0;

 private:
  int turn_ = 0;
};

// Its tasks need working space of many sizes, at two depths, and in a loop of their own.
void uneven_frame(const Context& context, const Context& inner) {
  parallel_for(context, 20, {}, [&](int64_t task, std::byte*) {
    const Scratch outer(1000 * (task + 1));
    if (task % 7 != 3) return;
    parallel_for(inner, 3, {}, [&](int64_t part, std::byte*) { Scratch(100 * task + part); });
  });
}

TEST(Context, WarmWorkersNeverAllocate) {
  for (const int threads : {2, 3, 7}) {
    const Context context({.threads = threads});
    std::thread([&] {
      const auto frame = [&] { uneven_frame(context, context); };
      context.warm(frame);
      for (int round = 0; round < 50; ++round) ASSERT_EQ(count_allocations(frame), 0);
    }).join();
  }
  EXPECT_TRUE(throws([] { default_context().warm({}); }, "frame is empty"));
}

TEST(Context, WarmsWorkersThatHaveTakenNoTask) {
  const auto scheduler = std::make_shared<FreshThreads>();
  const Context context({.scheduler = scheduler}), inner({.threads = 2});
  std::thread([&] {
    context.warm([&] { uneven_frame(context, inner); });
    EXPECT_GT(std::exchange(scheduler->allocations, 0), 0);
    for (int round = 0; round < 3; ++round) uneven_frame(context, inner);
    EXPECT_EQ(scheduler->allocations, 0);
  }).join();
}

}  // namespace
}  // namespace swath::test
