#include "cpu/thread_pool.h"

#include <atomic>
#include <chrono>
#include <system_error>
#include <thread>

#include "base/check.h"
#include "base/memory.h"
#include "cpu/cores.h"
#include "os/threads.h"
#include "os/waiting.h"

namespace swath {
namespace {

// Long enough to bridge the serial steps between two layers; waking a thread costs about 50 us.
constexpr auto kSpinTime = std::chrono::microseconds(500);
// A system call would delay the usual short wait. A longer one may mean that the thread waited for
// needs this core.
constexpr auto kSpinTimeBeforeYielding = std::chrono::microseconds(20);

// An offer takes about 100 ns, or 5 us if the worker is asleep, so no thread makes many: with 64
// threads the caller hands out groups of eight, and each group's first worker hands out the rest.
constexpr int kFanOut = 8;

// Says whether `done` came true within `kSpinTime`.
template <class Condition>
bool spin_until(const Condition& done) {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point start;;) {
    for (int i = 0; i < 64; ++i) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(SWATH_ARM32)
      asm volatile("isb");
#endif
    }
    const Clock::time_point now = Clock::now();
    if (start == Clock::time_point()) start = now;
    if (now - start > kSpinTime) return false;
    if (now - start > kSpinTimeBeforeYielding) std::this_thread::yield();
  }
}

}  // namespace

// A task goes out and comes back in one cache line, as each move between cores costs 20 to 100 ns.
class ThreadPool::Worker {
 public:
  Worker(ThreadPool& pool, int index)
      : thread_(os::start_thread("swath", [this, &pool, index] { serve(pool, index); })) {}

  ~Worker() {
    announce(State::kStopping, State::kAsleep);
    thread_.join();
  }

  bool confine_to(const os::Cores& cores) { return os::confine(thread_, cores); }

  // Fails if another caller has the worker. Otherwise `take_back` or `await` must give it up.
  bool offer(Task task, void* argument, int end) {
    if (hired_.exchange(true, std::memory_order_acquire)) return false;
    task_ = task;
    end_ = end;
    argument_.store(argument, std::memory_order_relaxed);
    announce(State::kOffered, State::kAsleep);
    return true;
  }

  // Fails if the worker has started the task.
  bool take_back() {
    if (state_.load() != State::kOffered || !change(State::kOffered, State::kIdle)) return false;
    hired_.store(false, std::memory_order_release);
    return true;
  }

  void await() {
    wait_while(State::kRunning, State::kAwaited);
    hired_.store(false, std::memory_order_release);
  }

 private:
  // The worker sleeps in kAsleep, and its caller in kAwaited.
  enum class State : int { kIdle, kAsleep, kOffered, kRunning, kAwaited, kStopping };

  void serve(ThreadPool& pool, int index) {
    while (state_.load() != State::kStopping) {
      wait_while(State::kIdle, State::kAsleep);
      __builtin_prefetch(argument_.load(std::memory_order_relaxed));
      if (!change(State::kOffered, State::kRunning)) continue;
      pool.lead(task_, argument_, index, end_);
      announce(State::kIdle, State::kAwaited);
    }
  }

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void wait_while(State state, State sleeping) {
    const auto changed = [&] { return state_.load() != state; };
    if (!spin_until(changed) && change(state, sleeping)) os::sleep_while(state_, sleeping);
  }

  void announce(State state, State sleeping) {
    if (state_.exchange(state) == sleeping) os::wake_all(state_);
  }

  alignas(kCacheLine) std::atomic<State> state_{State::kIdle};
  int end_ = 0;
  Task task_ = nullptr;
  std::atomic<void*> argument_{nullptr};
  // Only callers touch this line, so it stays in a lone caller's cache.
  alignas(kCacheLine) std::atomic<bool> hired_{false};
  std::thread thread_;
};

ThreadPool::ThreadPool(int threads, std::span<const int> cores) : owner_process_(os::process_id()) {
  try {
    const os::Cores shared = threads > 1 && cores.empty() ? pool_cores(threads) : os::Cores();
    for (int index = 1; index < threads; ++index) {
      workers_.push_back(std::make_unique<Worker>(*this, index));
      if (cores.empty()) {
        workers_.back()->confine_to(shared);  // if that fails, it keeps the caller's cores
      } else {
        require(workers_.back()->confine_to({cores[index - 1]}),
                "pinned_workers: this process may not use core ", cores[index - 1],
                ", or its system cannot keep a thread to one core");
      }
    }
  } catch (const std::system_error& error) {
    fail("context: could not start ", threads, " threads: ", error.what());
  }
}

ThreadPool::~ThreadPool() {
  if (!os::threads_are_gone(owner_process_)) return;
  // Stopping the workers would wait for ever.
  for (auto& worker : workers_) static_cast<void>(worker.release());
}

void ThreadPool::run(int count, Task task, void* argument) {
  if (count > 0) lead(task, argument, 0, std::min(count, threads()));
  for (int index = threads(); index < count; ++index) task(argument, index);
}

void ThreadPool::lead(Task task, void* argument, int begin, int end) {
  if (end - begin == 1) return task(argument, begin);
  int size = 1;
  while (size * kFanOut < end - begin) size *= kFanOut;
  const int groups = (end - begin + size - 1) / size;
  const auto start = [&](int group) { return std::min(begin + group * size, end); };

  // Who leads each group, or null for this thread.
  Worker* leaders[kFanOut] = {};
  for (int group = 1; group < groups; ++group) {
    Worker* worker = workers_[start(group) - 1].get();
    if (worker->offer(task, argument, start(group + 1))) leaders[group] = worker;
  }
  for (int group = 0; group < groups; ++group) {
    if (leaders[group] != nullptr && leaders[group]->take_back()) leaders[group] = nullptr;
    if (leaders[group] == nullptr) lead(task, argument, start(group), start(group + 1));
  }
  for (Worker* leader : leaders) {
    if (leader != nullptr) leader->await();
  }
}

}  // namespace swath
