// Where `Scratch` gets its memory while several threads work on one loop.
#pragma once

#include <span>
#include <vector>

#include "base/memory.h"
#include "base/run_budget.h"

namespace swath {

struct ScratchStack;

// One thread's `Scratch` scopes at one depth.
struct ScratchLevel {
  GrowingBuffer buffer;
  RunBudget::Receipt receipt;
  std::vector<ScratchStack> team;  // for the loops that run at this depth
};

// Each thread writes to its own stack all the time, so the padding keeps neighbours in a team off
// each other's cache lines.
struct ScratchStack {
  std::vector<ScratchLevel> levels;
  size_t depth = 0;
  std::byte padding[kCacheLine]{};
};

// A stack for each thread of a loop. The thread that starts the loop owns them, and in the end
// grows each as far as any has grown. So the loop's next run allocates nothing, whichever thread
// takes which task, even if those threads are new.
class ScratchTeam {
 public:
  explicit ScratchTeam(int threads);
  ~ScratchTeam();
  ScratchTeam(const ScratchTeam&) = delete;
  ScratchTeam& operator=(const ScratchTeam&) = delete;

  // Call it when the threads have stopped.
  void grow_alike();

  // While it lives, each `Scratch` on this thread comes from `stack`.
  class Member {
   public:
    explicit Member(ScratchStack& stack);
    ~Member();
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;

   private:
    ScratchStack* outer_;
  };

  ScratchStack* stacks() const { return stacks_.data(); }

 private:
  std::span<ScratchStack> stacks_;
};

// Writes to every page of this thread's idle working space, its teams' included, so that the system
// provides those pages now.
void touch_scratch();

}  // namespace swath
