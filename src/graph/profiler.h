// Times the steps of one run, and those inside the bodies that they run.
#pragma once

#include <chrono>
#include <map>

#include "graph/plan/plan.h"

namespace swath::graph {

class Profiler {
 public:
  explicit Profiler(const Device& device) : device_(device.name()) {}

  // Steps that begin before the matching `end` are inside this one.
  void begin(const Plan::Action& action);
  void end(const Plan::Action& action, const Operands& operands);

  // Each step of a body comes once, with the sum over all its trips.
  std::vector<LayerProfile> layers() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    LayerProfile layer;
    Clock::time_point started;
    // Indices of entries.
    std::vector<size_t> inner;
    std::map<std::shared_ptr<const Operation>, size_t> inner_by_operation;
  };

  void list_inside(const Entry& entry, std::vector<LayerProfile>& layers) const;

  std::string device_;
  // The first stands for the whole run, from its first step on.
  std::vector<Entry> entries_{1};
  std::vector<size_t> open_{0};
};

}  // namespace swath::graph
