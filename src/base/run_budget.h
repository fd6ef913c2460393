// The memory and the time that one run of a model may still take.
#pragma once

#include <chrono>
#include <cstdint>

namespace swath {

// While it lives, the tensors and the working space that its thread asks for count against it, and
// that thread's parallel loops end in an `Error` once the time is up. Memory counts even if it is
// reused from an earlier run, so whether a run is refused does not depend on the runs before it.
class RunBudget {
 public:
  RunBudget(int64_t bytes, double seconds);
  ~RunBudget();
  RunBudget(const RunBudget&) = delete;
  RunBudget& operator=(const RunBudget&) = delete;

  // Names the budget that was charged, since a result may be freed during a later run.
  struct Receipt {
    uint64_t budget = 0;
    int64_t bytes = 0;
  };
  // Throws before the memory is allocated. Without a budget on this thread, these do nothing.
  static Receipt take(int64_t bytes);
  static void give_back(const Receipt& receipt);

  // This thread's budget if it has a time limit, and otherwise null.
  static const RunBudget* timed();
  void require_time_left() const;

  // Stops counting memory and time, for work that is the model's rather than the run's, such as
  // packing weights.
  class Pause {
   public:
    Pause();
    ~Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    RunBudget* paused_;
    std::chrono::steady_clock::time_point start_;
  };

 private:
  RunBudget* outer_;
  uint64_t serial_;
  int64_t most_bytes_, bytes_ = 0;
  double most_seconds_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace swath
