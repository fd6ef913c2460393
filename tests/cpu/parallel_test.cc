#include "cpu/parallel.h"

#include <atomic>
#include <cfenv>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "support/cases.h"
#include "support/float_probes.h"
#include "swath/pooling.h"

namespace swath::test {
namespace {

// Runs tasks one after another on the calling thread, last first.
class Backwards final : public Scheduler {
 public:
  int threads() const override { return 3; }
  void run(int count, Task task, void* argument) override {
    ++calls;
    while (count > 0) task(argument, --count);
  }

  int calls = 0;
};

// Returns once `threads` tasks have come here, which takes as many threads.
void meet(std::atomic<int>& arrived, int threads) {
  for (++arrived; arrived < threads;) std::this_thread::yield();
}

TEST(Parallel, RangesCoverEachItemOnce) {
  Random random(1);
  for (const int threads : {1, 2, 3, 7, 64}) {
    const Context context({.threads = threads});
    for (int i = 0; i < 40; ++i) {
      std::vector<int> visits(random.between(0, random.pick({10, 300})));
      parallel_ranges(context, std::ssize(visits), random.pick({1.0, 1e3, 1e9}), [&](Interval r) {
        EXPECT_GT(r.size(), 0);
        for (int64_t item = r.begin; item < r.end; ++item) ++visits[item];
      });
      ASSERT_EQ(visits, std::vector(visits.size(), 1));
    }
  }
}

TEST(Parallel, EachThreadStartsOnItsOwnShareWithItsOwnScratch) {
  const Context context({.threads = 3});
  std::map<int64_t, std::thread::id> first_time;
  for (int round = 0; round < 3; ++round) {
    std::mutex mutex;
    std::map<int64_t, std::thread::id> starters;
    std::set<std::byte*> scratches;
    std::atomic<int> arrived = 0;
    // However the work is cut into tasks, the shares are thirds.
    parallel_ranges(context, 18, kCyclesPerTask * (round + 1) / 3.0, {.scratch_bytes = 100},
                    [&](Interval range, std::byte* scratch) {
                      if (arrived >= 3) return;
                      {
                        const std::lock_guard lock(mutex);
                        starters[range.begin] = std::this_thread::get_id();
                        scratches.insert(scratch);
                      }
                      meet(arrived, 3);
                    });
    if (round == 0) first_time = starters;
    EXPECT_EQ(starters, first_time);
    EXPECT_EQ(starters[0], std::this_thread::get_id());
    EXPECT_TRUE(starters.contains(6) && starters.contains(12));
    ASSERT_EQ(scratches.size(), 3U);
    EXPECT_EQ(*scratches.rbegin() - *scratches.begin(), 2 * 128);
  }
}

TEST(Parallel, AThreadThatIsDoneTakesFromTheBackOfOtherShares) {
  std::vector<int64_t> order;
  parallel_for(Context({.scheduler = std::make_shared<Backwards>()}), 6, {},
               [&](int64_t index, std::byte*) { order.push_back(index); });
  EXPECT_EQ(order, (std::vector<int64_t>{4, 5, 1, 0, 3, 2}));
}

TEST(Parallel, ACallersSchedulerGetsLargeJobsOnly) {
  const auto scheduler = std::make_shared<Backwards>();
  const Context lent({.threads = 9, .scheduler = scheduler});
  EXPECT_EQ(lent.threads(), 3);
  const Tensor x = Random(1).tensor(f32({1, 16, 64, 64}));
  avg_pool(lent, sliced(sliced(x, 1, 0, 1), 2, 0, 3), {.kernel = 3});
  EXPECT_EQ(scheduler->calls, 0);
  const PoolOptions options{.kernel = 3, .stride = 1};
  EXPECT_TRUE(same_bits(avg_pool(lent, x, options), avg_pool(default_context(), x, options)));
  EXPECT_EQ(scheduler->calls, 1);
}

TEST(Parallel, AWorkersExceptionReachesTheCaller) {
  const Context context({.threads = 2});
  for (int round = 0; round < 2; ++round) {
    std::atomic<int> arrived = 0;
    const auto task = [&](int64_t index, std::byte*) {
      meet(arrived, 2);
      require(index != 1, "task ", index, " failed");
    };
    EXPECT_TRUE(throws([&] { parallel_for(context, 2, {}, task); }, "task 1 failed"));
  }
}

TEST(Parallel, LoopsNest) {
  const Context context({.threads = 3});
  std::atomic<int64_t> sum = 0;
  parallel_for(context, 10, {}, [&](int64_t tens, std::byte*) {
    parallel_for(context, 10, {}, [&](int64_t ones, std::byte*) { sum += 10 * tens + ones; });
  });
  EXPECT_EQ(sum, 99 * 100 / 2);
}

TEST(Parallel, WarmLoopsAllocateNothing) {
  const Context context({.threads = 3});
  const auto loop = [&] {
    parallel_for(context, 9, {.scratch_bytes = 999}, [](int64_t, std::byte*) {});
  };
  loop();
  EXPECT_EQ(count_allocations(loop), 0);
}

TEST(Parallel, TasksGetTheirOwnFloatModeAndTheCallerKeepsIts) {
  for (const Denormals callers : {Denormals::kKeep, Denormals::kFlush}) {
    const FloatMode outer(callers);
    std::fesetround(FE_UPWARD);
    for (const int threads : {1, 2}) {
      const Context context({.threads = threads});  // workers inherit the mode
      for (const Denormals wanted : {Denormals::kFlush, Denormals::kKeep}) {
        std::atomic<int> arrived = 0;
        const auto task = [&](int64_t, std::byte*) {
          EXPECT_FALSE(rounds_upward());
          EXPECT_EQ(flushes_denormals(), kCanFlushDenormals && wanted == Denormals::kFlush);
          meet(arrived, threads);
          fail("stopped");
        };
        EXPECT_TRUE(throws([&] { parallel_for(context, 2, {0, wanted}, task); }, "stopped"));
        EXPECT_TRUE(rounds_upward());
        EXPECT_EQ(flushes_denormals(), kCanFlushDenormals && callers == Denormals::kFlush);
      }
    }
    std::fesetround(FE_TONEAREST);
  }
}

}  // namespace
}  // namespace swath::test
