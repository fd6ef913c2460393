#include "kernels/peak/peak.h"

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

double multiply_add(int steps, float unit) {
  // Enough independent sums to hide the latency of every pipeline.
  constexpr int kChains = kVectorRegisters * 3 / 4;
  FloatVec sums[kChains];
  SWATH_UNROLL for (int i = 0; i < kChains; ++i) sums[i] = splat(static_cast<float>(i) * unit);
  const FloatVec factor = splat(unit);
  for (int step = 0; step < steps; ++step) {
    SWATH_UNROLL for (FloatVec& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  double total = 0;
  SWATH_UNROLL for (int i = 0; i < kChains; ++i) {
    total += hn::GetLane(hn::SumOfLanes(kFloats, sums[i] - splat(static_cast<float>(i))));
  }
  return total;
}

constexpr Kernel<PeakFamily> kRows[] = {{"f32", accepts_all, multiply_add}};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(PeakFamily, kRows);
