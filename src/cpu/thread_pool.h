#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "swath/context.h"

namespace swath {

// Swath's own scheduler. A caller offers task `i` to worker `i` if that is free, runs task 0, and
// then takes back and runs every task that no worker has started. So nobody ever waits for a worker
// that is asleep, busy for another caller, or left behind by a fork.
class ThreadPool final : public Scheduler {
 public:
  // `cores` is empty, or has the core of each worker: one fewer than `threads`.
  explicit ThreadPool(int threads, std::span<const int> cores = {});
  ~ThreadPool() override;

  int threads() const override { return static_cast<int>(workers_.size()) + 1; }
  void run(int count, Task task, void* argument) override;

 private:
  class Worker;

  // Runs task `begin`, and sees that the others before `end` are run.
  void lead(Task task, void* argument, int begin, int end);

  std::vector<std::unique_ptr<Worker>> workers_;
  int64_t owner_process_;
};

}  // namespace swath
