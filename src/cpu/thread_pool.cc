#include "cpu/thread_pool.h"

#include <unistd.h>

#include <atomic>
#include <bitset>
#include <chrono>
#include <system_error>
#include <thread>

#include "base/check.h"
#include "base/memory.h"
#include "cpu/parallel.h"

namespace swath {
namespace {

// Long enough to bridge the serial steps between two layers; waking a thread costs about 50 us.
constexpr auto kSpinTime = std::chrono::microseconds(500);

struct Job {
  Scheduler::Task task;
  void* argument;
  std::atomic<int> finished_by_workers{0};
};

// Waits a moment without sleeping. Yielding now and then lets an oversubscribed machine progress.
template <class Condition>
bool spin_until(const Condition& done) {
  for (int i = 0; i < 128; ++i) {
    if (done()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    asm volatile("isb");
#endif
  }
  std::this_thread::yield();
  return done();
}

}  // namespace

class alignas(kCacheLine) ThreadPool::Worker {
 public:
  explicit Worker(int task_index) : task_index_(task_index), thread_([this] { serve(); }) {}

  ~Worker() {
    stopping_ = true;
    wake();
    thread_.join();
  }

  bool offer(Job& job) {
    Job* free = nullptr;
    if (!mailbox_.compare_exchange_strong(free, &job)) return false;
    if (asleep_.load() != 0) wake();
    return true;
  }

  // Fails if the worker has started the job.
  bool take_back(Job& job) {
    Job* offered = &job;
    return mailbox_.load() == offered && mailbox_.compare_exchange_strong(offered, nullptr);
  }

 private:
  void serve() {
    while (!stopping_) {
      Job* job = mailbox_.load();
      if (job == nullptr) {
        wait_for_mail();
      } else if (mailbox_.compare_exchange_strong(job, &busy_marker_)) {
        job->task(job->argument, task_index_);
        mailbox_ = nullptr;
        ++job->finished_by_workers;  // the job may be gone after this
      }
    }
  }

  void wait_for_mail() {
    const auto has_news = [this] { return mailbox_.load() != nullptr || stopping_; };
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (std::chrono::steady_clock::now() < deadline) {
      if (spin_until(has_news)) return;
    }
    asleep_ = 1;
    if (!has_news()) asleep_.wait(1);
    asleep_ = 0;
  }

  void wake() {
    asleep_ = 0;
    asleep_.notify_one();
  }

  std::atomic<Job*> mailbox_{nullptr};
  std::atomic<int> asleep_{0};
  std::atomic<bool> stopping_{false};
  Job busy_marker_{};
  const int task_index_;
  std::thread thread_;
};

ThreadPool::ThreadPool(int threads) : owner_process_(getpid()) {
  try {
    for (int index = 1; index < threads; ++index) {
      workers_.push_back(std::make_unique<Worker>(index));
    }
  } catch (const std::system_error& error) {
    fail("context: could not start ", threads, " threads: ", error.what());
  }
}

ThreadPool::~ThreadPool() {
  if (getpid() == owner_process_) return;
  // A forked child has no worker threads, and would wait for them for ever.
  for (auto& worker : workers_) static_cast<void>(worker.release());
}

void ThreadPool::run(int count, Task task, void* argument) {
  Job job{task, argument};
  std::bitset<kMaxThreads> offered;
  const int helpers = std::min(count, threads()) - 1;
  for (int i = 0; i < helpers; ++i) offered[i] = workers_[i]->offer(job);

  int started_by_workers = 0;
  for (int index = 0; index < count; ++index) {
    const int i = index - 1;
    if (i >= 0 && i < helpers && offered[i] && !workers_[i]->take_back(job)) {
      ++started_by_workers;
    } else {
      task(argument, index);
    }
  }
  while (!spin_until([&] { return job.finished_by_workers == started_by_workers; })) {
  }
}

}  // namespace swath
