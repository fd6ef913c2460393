// Lanes of an image's levels, as uint8, uint16 or float32, to float32 and back.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

template <class V>
HWY_INLINE FloatVec levels_to_floats(V levels) {
  if constexpr (std::is_same_v<V, FloatVec>) {
    return levels;
  } else {
    return hn::ConvertTo(kFloats, hn::PromoteTo(hn::RebindToSigned<Floats>(), levels));
  }
}

// Integers round to even and saturate. Their values must be within the range of int32.
template <class T>
HWY_INLINE auto floats_to_levels(FloatVec values) {
  if constexpr (std::is_same_v<T, float>) {
    return values;
  } else {
    return hn::DemoteTo(hn::Rebind<T, Floats>(), hn::NearestInt(values));
  }
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
