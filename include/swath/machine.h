/// @file
/// What this CPU offers, and the kernels that Swath has for it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "swath/context.h"

namespace swath {

/// What Swath found out about the CPU.
struct CpuInfo {
  /// The instruction-set tiers that both the CPU and this build have, lowest first.
  std::vector<std::string> tiers;
  /// The size of one core's level 1 data cache, or a typical size if the system does not say.
  int64_t l1_bytes = 0;
  /// The size of one core's level 2 cache, counted as at most 2 MiB, or a typical size if the
  /// system does not say.
  int64_t l2_bytes = 0;
  /// The number of cores that the process may use.
  int cores = 0;
};

/// Returns the CPU's tiers, cache sizes and number of cores.
SWATH_API CpuInfo cpu_info();

/// Returns a scheduler with one worker pinned to each of `cores`, for `ContextOptions::scheduler`.
/// The calling thread works too, wherever it is, so the context has one thread more.
SWATH_API std::shared_ptr<Scheduler> pinned_workers(const std::vector<int>& cores);

/// One row of a `KernelTable`.
struct KernelInfo {
  /// The kernel's name, which may change between releases.
  std::string name;
  /// The instruction-set tier that the kernel needs.
  std::string tier;
  /// Whether the CPU has that tier, and the context's `isa` allows it.
  bool usable = false;
};

/// The kernels that do one job. The first usable kernel that accepts a problem is chosen.
struct KernelTable {
  /// The name of the job, such as "gemm".
  std::string family;
  /// The kernels, in the order in which they are tried.
  std::vector<KernelInfo> kernels;
};

/// Returns the table of every family of kernels, and marks the kernels that `context` can use.
SWATH_API std::vector<KernelTable> kernel_tables(const Context& context);

/// The peak speeds that `measure_limits` found.
struct MachineLimits {
  /// Billions of float32 operations a second on registers, counting a multiply-add as two.
  double gflops = 0;
  /// The speed of a copy that spans `working_set` bytes in all, counting bytes read plus bytes
  /// written.
  double gigabytes_per_second = 0;
};

/// Times arithmetic and copying on the context's threads at its highest tier, for about a tenth of
/// a second.
SWATH_API MachineLimits measure_limits(const Context& context, int64_t working_set = 8 << 20);

/// Returns the release of the library that is running, such as "0.2.0".
SWATH_API std::string version();

}  // namespace swath
