// What this CPU offers, and the kernels that Swath has for it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "swath/context.h"

namespace swath {

struct CpuInfo {
  /// The instruction-set tiers that both the CPU and this build have, lowest first.
  std::vector<std::string> tiers;
  int64_t l1_bytes = 0;
  int64_t l2_bytes = 0;
  /// Cores that the process may use.
  int cores = 0;
};

SWATH_API CpuInfo cpu_info();

/// A scheduler with one worker pinned to each of `cores`, for `ContextOptions::scheduler`. The
/// calling thread works too, wherever it is, so the context has one thread more.
SWATH_API std::shared_ptr<Scheduler> pinned_workers(const std::vector<int>& cores);

struct KernelInfo {
  std::string name;
  std::string tier;
  /// Whether the CPU and the context's cap allow it.
  bool usable = false;
};

/// One family's selection table. The first usable kernel that accepts a problem is chosen.
struct KernelTable {
  std::string family;
  std::vector<KernelInfo> kernels;
};

SWATH_API std::vector<KernelTable> kernel_tables(const Context& context);

struct MachineLimits {
  /// Float32 multiply-adds on registers, counting two operations each.
  double gflops = 0;
  /// Bytes read plus bytes written by a copy of `working_set` bytes in all.
  double gigabytes_per_second = 0;
};

/// Times the context's threads at its highest tier, for about a tenth of a second.
SWATH_API MachineLimits measure_limits(const Context& context, int64_t working_set = 8 << 20);

SWATH_API std::string version();

}  // namespace swath
