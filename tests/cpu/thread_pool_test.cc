#include "cpu/thread_pool.h"

#if !defined(_WIN32)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <atomic>
#include <chrono>
#include <set>
#include <thread>

#include "cpu/parallel.h"
#include "support/cases.h"
#include "support/system.h"
#include "swath/machine.h"
#include "swath/model.h"

namespace swath::test {
namespace {

using namespace std::chrono_literals;

// Calls `task(i)` on thread `i`, for every one of the context's threads.
void on_each_thread(const Context& context, FunctionRef<void(int64_t)> task) {
  std::atomic<int> arrived = 0;
  parallel_for(context, context.threads(), {}, [&](int64_t index, std::byte*) {
    for (++arrived; arrived < context.threads();) std::this_thread::yield();
    task(index);
  });
}

Model pooling_model(const Context& context, const TensorInfo& input) {
  GraphBuilder graph;
  const GraphBuilder::Attributes window{{"kernel_shape", {3, 3}}};
  const std::string maxima = graph.add("MaxPool", {graph.input("x", input)}, window);
  graph.output("y", graph.add("AveragePool", {maxima}, window));
  return Model(context, graph);
}

TEST(ThreadPool, RunsEachTaskOnceHoweverMany) {
  for (const int threads : {1, 2, 3, 7, 64, 70}) {
    ThreadPool pool(threads);
    for (int count = 0; count < threads + 5; ++count) {
      std::vector<int> runs(count);
      pool.run(
          count, [](void* counts, int i) { ++static_cast<int*>(counts)[i]; }, runs.data());
      EXPECT_EQ(runs, std::vector(count, 1));
    }
  }
}

TEST(ThreadPool, EveryOneOfManyThreadsGetsATask) {
  for (const int threads : {9, 64, 70}) {
    std::vector<std::thread::id> ids(threads);
    on_each_thread(Context({.threads = threads}),
                   [&](int64_t i) { ids[i] = std::this_thread::get_id(); });
    EXPECT_EQ(std::ssize(std::set(ids.begin(), ids.end())), threads);
  }
}

#if defined(SWATH_HAS_AFFINITY)
TEST(ThreadPool, PinsItsWorkersButNotTheCaller) {
  const std::set<int> allowed = affinity_of_this_thread();
  ASSERT_FALSE(allowed.empty());
  std::vector<int> cores(allowed.begin(), allowed.end());
  if (cores.size() > 2) cores.resize(2);
  on_each_thread(Context({.scheduler = pinned_workers(cores)}), [&](int64_t i) {
    EXPECT_EQ(affinity_of_this_thread(), i == 0 ? allowed : std::set{cores[i - 1]}) << i;
  });
}

TEST(ThreadPool, RefusesCoresThatDoNotExist) {
  for (const int core : {-1, 1023, 1 << 30}) {
    const auto pin = [&] { pinned_workers({*affinity_of_this_thread().begin(), core}); };
    EXPECT_TRUE(throws(pin, text("may not use core ", core)));
  }
  EXPECT_TRUE(throws([] { pinned_workers(std::vector<int>(1024)); }, "the limit is 1023"));
}
#else
TEST(ThreadPool, RefusesToPinWhereTheSystemCannot) {
  EXPECT_TRUE(throws([] { pinned_workers({0}); }, "cannot keep a thread to one core"));
}
#endif

// The pauses lie around the time that a thread spins for, so workers and callers fall asleep.
TEST(ThreadPool, LosesNoTaskAmongCallersAndSleepers) {
  const Context context({.threads = 11});
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&, caller] {
      Random random(caller);
      for (int round = 0; round < 300; ++round) {
        std::vector<int> runs(random.between(2, 20));
        const int64_t slow = random.between(0, 60);
        const auto pause = random.between(300, 700) * 1us;
        parallel_for(context, std::ssize(runs), {}, [&](int64_t index, std::byte*) {
          if (index == slow) std::this_thread::sleep_for(pause);
          ++runs[index];
        });
        ASSERT_EQ(runs, std::vector(runs.size(), 1));
      }
    });
  }
}

TEST(ThreadPool, EightCallersOfOneModelGetTheSameBits) {
  const Tensor x = Random(1).tensor(f32({1, 8, 48, 48}));
  const Tensor expected = pooling_model(Context({.threads = 1}), x.info()).run({{"x", x}}).at("y");
  const Model model = pooling_model(Context({.threads = 3}), x.info());
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 8; ++caller) {
    callers.emplace_back([&] {
      for (int i = 0; i < 5; ++i) EXPECT_TRUE(same_bits(model.run({{"x", x}}).at("y"), expected));
    });
  }
}

TEST(ThreadPool, IdleWorkersUseUnderOnePercentOfACoreAndWakeAgain) {
  const Context context({.threads = 2});
  CpuClock clocks[2];
  const auto find_clock = [&](int64_t i) { clocks[i] = clock_of_this_thread(); };
  on_each_thread(context, find_clock);
  std::this_thread::sleep_for(20ms);
  const auto before = clocks[1]();
  std::this_thread::sleep_for(200ms);
  EXPECT_LT(clocks[1]() - before, 2ms);
  on_each_thread(context, find_clock);
}

TEST(ThreadPool, ACallerSleepsThroughALongWait) {
  const CpuClock clock = clock_of_this_thread();
  std::chrono::nanoseconds before{};
  on_each_thread(Context({.threads = 2}), [&](int64_t thread) {
    if (thread == 0) before = clock();
    if (thread == 1) std::this_thread::sleep_for(100ms);
  });
  EXPECT_LT(clock() - before, 30ms);
}

#if !defined(_WIN32)
TEST(ThreadPool, AForkedChildRunsAndDestroysAnInheritedModel) {
  const Tensor x = Random(1).tensor(f32({1, 8, 48, 48}));
  std::optional<Model> model = pooling_model(Context({.threads = 3}), x.info());
  for (const auto idle : {0ms, 20ms}) {  // with the workers spinning, and asleep
    const Tensor expected = model->run({{"x", x}}).at("y");
    std::this_thread::sleep_for(idle);
    const pid_t child = fork();
    ASSERT_NE(child, -1);
    if (child == 0) {
      alarm(60);
      const bool same = same_bits(model->run({{"x", x}}).at("y"), expected);
      model.reset();
      _exit(same ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}
#endif

}  // namespace
}  // namespace swath::test
