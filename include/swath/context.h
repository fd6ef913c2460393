/// @file
/// Where operators run: the threads and the instruction sets that they may use.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "swath/error.h"

namespace swath {

/// An interface through which you lend Swath your own threads, in place of its pool.
class SWATH_API Scheduler {
 public:
  /// A piece of Swath's work, for `run` to call.
  using Task = void (*)(void* argument, int index);

  /// Destroys the scheduler. A context keeps its scheduler alive as long as any of its copies
  /// lives.
  virtual ~Scheduler();

  /// Returns the most tasks that are worth running at once.
  virtual int threads() const = 0;

  /// Calls `task(argument, i)` once for each `i` below `count`, in any order and on any threads,
  /// and returns when all have returned. Tasks never throw and never wait for each other. Several
  /// threads may call this at once.
  virtual void run(int count, Task task, void* argument) = 0;
};

/// Options for a `Context`.
struct ContextOptions {
  /// How many threads to use, counting the calling one, up to 1024. With 0 there is one for each
  /// core that the process may use, except for cores that are too slow to help.
  int threads = 0;
  /// The highest instruction-set tier to use, such as "avx2". Empty takes the best.
  std::string isa{};
  /// Threads to use in place of Swath's own pool. The scheduler's count then replaces `threads`.
  std::shared_ptr<Scheduler> scheduler{};
};

/// The threads and the instruction sets that operators and models use. It is a cheap handle, whose
/// copies share the threads, and is safe to use from many threads at once.
class SWATH_API Context {
 public:
  /// Makes a context with the default options, and a thread pool of its own.
  Context() : Context(ContextOptions{}) {}
  /// Makes a context, with a thread pool of its own unless a scheduler is given. Throws if the tier
  /// is unknown or the number of threads is out of range.
  explicit Context(const ContextOptions& options);

  /// Returns the number of threads, counting the calling one.
  int threads() const;
  /// Returns the name of the highest instruction-set tier in use.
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

/// Returns a shared context, which is made on first use from the environment variables
/// `SWATH_THREADS` and `SWATH_ISA`.
SWATH_API const Context& default_context();

}  // namespace swath
