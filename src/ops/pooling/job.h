// One checked call of a pooling operator, and the ways to run it.
#pragma once

#include <string>

#include "kernels/pool/pool.h"
#include "ops/pooling/indices.h"
#include "ops/pooling/pooling.h"

namespace swath::ops {

// Which places of a window count in its divisor.
enum class Counted : uint8_t { kNone, kInput, kInputAndPadding };

struct PoolJob {
  Window window;
  kernels::PoolArithmetic arithmetic;
  Counted counted = Counted::kNone;
  // A further factor of every divisor.
  double divisor = 1;
  IndexSteps steps{};
  // As N, C, D, H, W, and not empty. `indices` is for kArgMax only.
  TensorView x{};
  MutableView y{}, indices{};

  bool has_indices() const { return arithmetic.reduction == kernels::PoolReduction::kArgMax; }
};

struct CheckedPooling {
  TensorInfo output;
  PoolJob job;  // without its operands
};

CheckedPooling checked_job(const Pooling& pooling, const TensorInfo& x);

using PoolKernel = kernels::PoolFamily::Function;

// Chooses among the ways below, and copies operands that lack the form it needs.
void run_pool_job(const Context& context, const PoolJob& job);
std::string explain_pool_job(const Context& context, const PoolJob& job);

// Lanes are channels, which must be adjacent and fill a vector.
void pool_across_channels(const Context& context, const PoolJob& job, const PoolKernel& kernel);

// Lanes are output columns. Columns must be adjacent.
void pool_along_rows(const Context& context, const PoolJob& job, const PoolKernel& kernel);

}  // namespace swath::ops
