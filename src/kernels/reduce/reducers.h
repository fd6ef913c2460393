// The arithmetic of each `Reducer`, and the reduction of one row.
#pragma once

#include "kernels/reduce/reduce.h"
#include "kernels/row_walk.h"
#include "kernels/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

template <Reducer kReducer>
inline constexpr float kIdentityOf = kReducer == Reducer::kMin   ? kInfinity
                                     : kReducer == Reducer::kMax ? -kInfinity
                                                                 : 0;

template <Reducer kReducer>
HWY_INLINE FloatVec merged(FloatVec a, FloatVec b) {
  if constexpr (kReducer == Reducer::kMin) return min_or_nan(a, b);
  if constexpr (kReducer == Reducer::kMax) return max_or_nan(a, b);
  return a + b;
}

template <Reducer kReducer>
HWY_INLINE FloatVec accumulated(FloatVec total, FloatVec x, [[maybe_unused]] FloatVec center) {
  if constexpr (kReducer == Reducer::kSum) return total + (x - center);
  if constexpr (kReducer == Reducer::kSumAbs) return total + hn::Abs(x);
  if constexpr (kReducer == Reducer::kSumSquare) return hn::MulAdd(x - center, x - center, total);
  return merged<kReducer>(x, total);
}

template <Reducer kReducer>
HWY_INLINE float reduce_row(const float* row, const RowWalk& walk, float center_value = 0) {
  const FloatVec center = splat(center_value);
  const FloatVec identity = splat(kIdentityOf<kReducer>);
  FloatVec total = hn::IfThenElse(
      walk.fresh(), accumulated<kReducer>(identity, walk.load_tail(row), center), identity);
  int64_t i = 0;
  // Several chains hide the latency of one. Narrow vectors take more, since a longer chain gathers
  // more rounding error.
  constexpr int kChains = kLanes == 4 ? 8 : 4;
  if (walk.body >= kChains * kLanes) {
    FloatVec parts[kChains];
    SWATH_UNROLL for (int k = 0; k < kChains; ++k) parts[k] = k == 0 ? total : identity;
    for (; i + kChains * kLanes <= walk.body; i += kChains * kLanes) {
      SWATH_UNROLL for (int k = 0; k < kChains; ++k) {
        parts[k] =
            accumulated<kReducer>(parts[k], hn::LoadU(kFloats, row + i + k * kLanes), center);
      }
    }
    SWATH_UNROLL for (int k = 4; k < kChains; ++k) {
      parts[k - 4] = merged<kReducer>(parts[k - 4], parts[k]);
    }
    total = merged<kReducer>(merged<kReducer>(parts[0], parts[1]),
                             merged<kReducer>(parts[2], parts[3]));
  }
  for (; i < walk.body; i += kLanes) {
    total = accumulated<kReducer>(total, hn::LoadU(kFloats, row + i), center);
  }
  if constexpr (kReducer == Reducer::kMin || kReducer == Reducer::kMax) {
    if (!hn::AllFalse(kFloats, hn::IsNaN(total))) return std::numeric_limits<float>::quiet_NaN();
    return hn::GetLane(kReducer == Reducer::kMin ? hn::MinOfLanes(kFloats, total)
                                                 : hn::MaxOfLanes(kFloats, total));
  }
  return sum_of_lanes(total);
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
