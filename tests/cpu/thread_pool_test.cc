#include "cpu/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <set>
#include <thread>

#include "cpu/parallel.h"
#include "support/cases.h"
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

std::chrono::nanoseconds time_on(clockid_t clock) {
  timespec time{};
  EXPECT_EQ(clock_gettime(clock, &time), 0);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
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

TEST(ThreadPool, PinsItsWorkersButNotTheCaller) {
  const auto mask_now = [] {
    cpu_set_t mask{};
    EXPECT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
    return mask;
  };
  const cpu_set_t allowed = mask_now();
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE && cores.size() < 2; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  on_each_thread(Context({.scheduler = pinned_workers(cores)}), [&](int64_t i) {
    cpu_set_t pinned{};
    if (i > 0) CPU_SET(cores[i - 1], &pinned);
    const cpu_set_t mask = mask_now();
    EXPECT_TRUE(CPU_EQUAL(&mask, i == 0 ? &allowed : &pinned)) << i;
  });
}

TEST(ThreadPool, RefusesCoresThatDoNotExist) {
  for (const int core : {-1, 1023, 1 << 30}) {
    const auto pin = [&] { pinned_workers({sched_getcpu(), core}); };
    EXPECT_TRUE(throws(pin, text("may not use core ", core)));
  }
  EXPECT_TRUE(throws([] { pinned_workers(std::vector<int>(1024)); }, "the limit is 1023"));
}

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
  clockid_t clocks[2] = {};
  const auto find_clock = [&](int64_t i) { pthread_getcpuclockid(pthread_self(), &clocks[i]); };
  on_each_thread(context, find_clock);
  std::this_thread::sleep_for(20ms);
  const auto before = time_on(clocks[1]);
  std::this_thread::sleep_for(200ms);
  EXPECT_LT(time_on(clocks[1]) - before, 2ms);
  on_each_thread(context, find_clock);
}

TEST(ThreadPool, ACallerSleepsThroughALongWait) {
  std::chrono::nanoseconds before{};
  on_each_thread(Context({.threads = 2}), [&](int64_t thread) {
    if (thread == 0) before = time_on(CLOCK_THREAD_CPUTIME_ID);
    if (thread == 1) std::this_thread::sleep_for(100ms);
  });
  EXPECT_LT(time_on(CLOCK_THREAD_CPUTIME_ID) - before, 30ms);
}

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

}  // namespace
}  // namespace swath::test
