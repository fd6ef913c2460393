// Where operators run: the threads and the instruction sets that they may use.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "swath/error.h"

namespace swath {

/// Lends Swath the host's threads in place of its own pool.
class SWATH_API Scheduler {
 public:
  using Task = void (*)(void* argument, int index);

  virtual ~Scheduler();

  /// The most tasks worth running at once.
  virtual int threads() const = 0;

  /// Calls `task(argument, i)` once for each `i` below `count`, in any order and on any threads,
  /// and returns when all have returned. Tasks never throw and never wait for each other. Several
  /// threads may call this at once.
  virtual void run(int count, Task task, void* argument) = 0;
};

struct ContextOptions {
  /// Counts the calling thread. 0 takes every core that the process may use.
  int threads = 0;
  /// The highest instruction-set tier to use, such as "avx2". Empty takes the best.
  std::string isa{};
  /// Replaces the thread pool, and `threads` with it.
  std::shared_ptr<Scheduler> scheduler{};
};

/// A cheap handle; copies share the threads. Safe to use from many threads at once.
class SWATH_API Context {
 public:
  Context() : Context(ContextOptions{}) {}
  explicit Context(const ContextOptions& options);

  int threads() const;
  /// The highest tier in use.
  std::string isa() const;

  /// Calls `frame`, which should do one frame's work, and readies every worker for any part of it.
  /// Later frames of the same shapes on this thread allocate nothing, whichever worker takes which
  /// task, and their working space is already in memory.
  void warm(const std::function<void()>& frame) const;

  struct State;
  /// For Swath's own use.
  State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

/// Made on first use, from the environment's `SWATH_THREADS` and `SWATH_ISA`.
SWATH_API const Context& default_context();

}  // namespace swath
