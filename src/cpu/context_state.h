// What a `Context` holds.
#pragma once

#include <memory>

#include "cpu/features.h"
#include "swath/context.h"

namespace swath {

// Hears of every kernel that is selected. Tests use it to prove that they reach each table row.
class SelectionObserver {
 public:
  virtual ~SelectionObserver() = default;
  virtual void selected(const char* family, const char* kernel, Isa isa) = 0;
};

struct Context::State {
  IsaSet isas;
  CacheSizes caches;
  int threads = 1;
  // How many times as long a task takes on the slowest of the threads' cores as on the fastest.
  double slowdown = 1;
  std::shared_ptr<Scheduler> scheduler;
  SelectionObserver* observer = nullptr;
};

}  // namespace swath
