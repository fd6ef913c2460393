// Integers that sort as floats do.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

using Keys = hn::ScalableTag<int32_t>;

// From a float's bits to its key, and back. The lowest and highest keys are NaNs.
HWY_INLINE hn::Vec<Keys> flip_negatives(hn::Vec<Keys> bits) {
  return bits ^ (hn::ShiftRight<31>(bits) & hn::Set(Keys(), 0x7fffffff));
}

// Stores a sample that a filter has picked. A key turns back into its float.
template <class D, class To>
HWY_INLINE void store_picked(hn::Vec<D> value, D d, To* to) {
  if constexpr (std::is_same_v<To, float>) {
    hn::StoreU(hn::BitCast(kFloats, flip_negatives(value)), kFloats, to);
  } else {
    hn::StoreU(value, d, to);
  }
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
