// What a quantized layer knows of each column of its weights, whatever the kernel.
#pragma once

#include "ops/quantized/levels.h"
#include "swath/quantized_conv.h"

namespace swath::ops {

// Sums and bounds of the weights less their zero points. Layers that share weights share this too.
struct LevelSummary final : PackedForm {
  // `zero_points` is as in `QuantizedColumns`.
  static std::shared_ptr<const LevelSummary> of(const Context& context, const Weights& weights,
                                                const LevelMatrices& matrices,
                                                const int32_t* zero_points);

  // For each column: the sum of its weights, and of their magnitudes.
  std::vector<int64_t> sums, totals;
  // The largest magnitude of one weight, and the largest of `totals`.
  int64_t largest_weight = 0, largest_total = 0;
  bool has_minus_128 = false;
};

// Fills in a `QuantizedColumns`, whose arrays go by output channel.
class ColumnBuilder {
 public:
  static int64_t bytes(const LevelMatrices& matrices);
  // Checks and converts all but the levels, which it does not read. It takes `bytes` of `memory`.
  ColumnBuilder(const Context& context, const LevelMatrices& matrices,
                const QuantizedWeights& given, std::byte* memory);

  const int32_t* zero_points() const { return columns_.zero_points; }
  // Both refuse weights so many and so large that a sum could overflow 32 bits.
  kernels::QuantizedColumns finish(const LevelSummary& summary);
  kernels::QuantizedColumns finish(const uint8_t* levels_by_column);

 private:
  template <class SumOf, class TotalOf>
  kernels::QuantizedColumns finish(const SumOf& sum_of, const TotalOf& total_of);

  const LevelMatrices& matrices_;
  int32_t *sums_, *bias_, *large_bias_;
  kernels::QuantizedColumns columns_{};
};

// Up to this many products always fit a sum.
inline constexpr int64_t kTermsThatAlwaysFit = INT32_MAX / (255 * 255);

}  // namespace swath::ops
