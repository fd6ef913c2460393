// The memory and the time that one run of a model may still take.
#pragma once

#include <chrono>
#include <cstdint>

namespace swath {

// While it lives, the tensors and the working space that its thread asks for count against it, and
// that thread's parallel loops end in an `Error` once the time is up. What counts is what is asked
// for, and not what happens to be left over from earlier runs, so a run is refused or not by
// itself.
class RunBudget {
 public:
  RunBudget(int64_t bytes, double seconds);
  ~RunBudget();
  RunBudget(const RunBudget&) = delete;
  RunBudget& operator=(const RunBudget&) = delete;

  // Says whose memory it was, since a result outlives its run.
  struct Receipt {
    uint64_t budget = 0;
    int64_t bytes = 0;
  };
  // Throws before the memory is allocated. Without a budget on this thread, these do nothing.
  static Receipt take(int64_t bytes);
  static void give_back(const Receipt& receipt);

  // This thread's, if it limits the time.
  static const RunBudget* timed();
  void require_time_left() const;

  // For work that is the model's rather than the run's, such as packing weights.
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
