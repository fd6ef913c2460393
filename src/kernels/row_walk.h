// Covers a row of any length with whole vectors.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// A row is a body of vectors that start below `body`, and then one tail vector. The tail steps back
// to end with the row, so only a row shorter than a vector needs partial loads. To work in place,
// load the tail before storing any of the body.
struct RowWalk {
  HWY_INLINE explicit RowWalk(int64_t length)
      : length(length), body((length - 1) & -int64_t{kLanes}) {}

  HWY_INLINE FloatVec load_tail(const float* row) const {
    return body > 0 || length == kLanes ? hn::LoadU(kFloats, row + length - kLanes)
                                        : load_first(kFloats, row, length);
  }

  HWY_INLINE void store_tail(FloatVec tail, float* row) const {
    if (body > 0 || length == kLanes) {
      hn::StoreU(tail, kFloats, row + length - kLanes);
    } else {
      store_first(tail, kFloats, row, length);
    }
  }

  // The tail's lanes that are in the row and not in the body.
  HWY_INLINE hn::Mask<Floats> fresh() const {
    return body > 0 ? hn::Not(hn::FirstN(kFloats, body + kLanes - length))
                    : hn::FirstN(kFloats, length);
  }

  int64_t length;
  int64_t body;
};

HWY_INLINE float sum_of_lanes(FloatVec x) { return hn::GetLane(hn::SumOfLanes(kFloats, x)); }

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
