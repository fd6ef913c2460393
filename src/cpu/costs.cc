#include "cpu/costs.h"

#include <algorithm>
#include <atomic>

#include "cpu/context_state.h"

namespace swath {
namespace {

// bench/fit_costs.cc measures a row for the machine at hand. The last row is the default.
constexpr CostRow kCostRows[] = {
#if defined(__x86_64__)
    // Tuned on whole networks, on a Xeon at 2.6 GHz.
    {"Ice Lake", {"GenuineIntel", 6, 106}, 108, {}},
    // The median of five runs of bench/fit_costs.cc, on a shared EPYC at 3.1 GHz.
    {"Zen 3",
     {"AuthenticAMD", 25, 0},
     15,
     {.vector_bytes = 32,
      .shared_cache_bytes = 14.6,
      .memory_bytes = 4.5,
      .steps_to_start_and_store = 3.5,
      .depthwise_tap = 0.61,
      .move_a_vector = 1.0,
      .transform_floats = {32, 129}}},
    // The same, at 3.3 GHz.
    {"Zen 4",
     {"AuthenticAMD", 25, 16},
     31,
     {.vector_bytes = 32,
      .shared_cache_bytes = 22.6,
      .memory_bytes = 7.0,
      .steps_to_start_and_store = 4.3,
      .depthwise_tap = 0.5,
      .move_a_vector = 1.4,
      .transform_floats = {31, 101}}},
    // From one run, at 3.4 GHz.
    {"Zen 5",
     {"AuthenticAMD", 26, 0},
     31,
     {.shared_cache_bytes = 24.7,
      .memory_bytes = 5.2,
      .steps_to_start_and_store = 2.4,
      .sparse_load = 0.68,
      .depthwise_tap = 0.56,
      .move_a_vector = 1.0,
      .transform_floats = {34, 123}}},
    // Few cores have less bandwidth for their arithmetic than Ice Lake's, so this is slow to choose
    // a method with large weights.
    {"any x86-64", {}, 0, {}},
#elif defined(__aarch64__)
    // No Arm core has been measured. As on x86, this takes bandwidth to be short. Skipping zeros
    // takes a load for each product, where NEON's dense kernel needs one for eight.
    {"any AArch64", {}, 0, {.vector_bytes = 16, .sparse_load = 1.4}},
#else
    // Not measured either.
    {"any other", {}, 0, {.vector_bytes = 16, .sparse_load = 1.4}},
#endif
};

std::atomic<int64_t> cost_calls = 0;

int64_t vector_bytes_of([[maybe_unused]] const IsaSet& isas) {
#if defined(__x86_64__)
  if (isas.has(Isa::kAvx512)) return 64;
  if (isas.has(Isa::kAvx2)) return 32;
#endif
  return 16;
}

}  // namespace

const CostRow& cost_row(CoreId core) {
  return *std::find_if(std::begin(kCostRows), std::end(kCostRows) - 1, [&](const CostRow& row) {
    return core.maker == row.first.maker && core.family == row.first.family &&
           core.model >= row.first.model && core.model <= row.last_model;
  });
}

CoreCosts costs_of(const Context& context) {
  static const CostRow& row = cost_row(detect_core());
  cost_calls.fetch_add(1, std::memory_order_relaxed);
  CoreCosts costs = row.costs;
  const auto pieces = static_cast<double>(
      std::max<int64_t>(1, vector_bytes_of(context.state().isas) / costs.vector_bytes));
  costs.shared_cache_bytes *= pieces;
  costs.memory_bytes *= pieces;
  costs.start_a_task /= pieces;
  costs.straggler_share += context.state().slowdown - 1;
  return costs;
}

int64_t cost_model_calls() { return cost_calls.load(std::memory_order_relaxed); }

}  // namespace swath
