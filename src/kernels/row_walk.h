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

// What to compare in the place of `x` and `other`. Armv7 takes denormals for zero, so where both
// are that small, it gets their bits as whole numbers.
HWY_INLINE FloatVec comparable(FloatVec x, [[maybe_unused]] FloatVec other) {
#if SWATH_ON_NEON32
  const auto whole = hn::BitCast(hn::RebindToSigned<Floats>(), hn::Abs(x));
  return hn::IfThenElse(hn::And(x == splat(0), other == splat(0)),
                        hn::CopySignToAbs(hn::ConvertTo(kFloats, whole), x), x);
#else
  return x;
#endif
}

// These two return NaN if either operand is NaN, on every tier.
HWY_INLINE FloatVec max_or_nan(FloatVec a, FloatVec b) {
  return hn::IfThenElse(hn::Or(comparable(a, b) > comparable(b, a), hn::IsNaN(a)), a, b);
}

HWY_INLINE FloatVec min_or_nan(FloatVec a, FloatVec b) {
  return hn::IfThenElse(hn::Or(comparable(a, b) < comparable(b, a), hn::IsNaN(a)), a, b);
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
