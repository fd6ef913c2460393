#include "base/run_budget.h"

#include <atomic>
#include <cmath>
#include <utility>

#include "base/check.h"

namespace swath {
namespace {

using BudgetClock = std::chrono::steady_clock;

thread_local RunBudget* current_budget = nullptr;
std::atomic<uint64_t> budgets_made{0};

}  // namespace

RunBudget::RunBudget(int64_t bytes, double seconds)
    : outer_(std::exchange(current_budget, this)),
      serial_(budgets_made.fetch_add(1, std::memory_order_relaxed) + 1),
      most_bytes_(bytes),
      most_seconds_(seconds),
      start_(BudgetClock::now()) {}

RunBudget::~RunBudget() { current_budget = outer_; }

RunBudget::Receipt RunBudget::take(int64_t bytes) {
  RunBudget* budget = current_budget;
  if (budget == nullptr) return {};
  require(bytes <= budget->most_bytes_ - budget->bytes_, "the run needs ", bytes,
          " bytes on top of ", budget->bytes_, ", which is past its memory limit of ",
          budget->most_bytes_, " bytes");
  budget->bytes_ += bytes;
  return {budget->serial_, bytes};
}

void RunBudget::give_back(const Receipt& receipt) {
  RunBudget* budget = current_budget;
  if (budget != nullptr && budget->serial_ == receipt.budget) budget->bytes_ -= receipt.bytes;
}

const RunBudget* RunBudget::timed() {
  const RunBudget* budget = current_budget;
  return budget != nullptr && std::isfinite(budget->most_seconds_) ? budget : nullptr;
}

void RunBudget::require_time_left() const {
  const std::chrono::duration<double> taken = BudgetClock::now() - start_;
  require(taken.count() <= most_seconds_, "the run is past its time limit of ", most_seconds_,
          " seconds");
}

RunBudget::Pause::Pause()
    : paused_(std::exchange(current_budget, nullptr)), start_(BudgetClock::now()) {}

RunBudget::Pause::~Pause() {
  current_budget = paused_;
  if (paused_ != nullptr) paused_->start_ += BudgetClock::now() - start_;
}

}  // namespace swath
