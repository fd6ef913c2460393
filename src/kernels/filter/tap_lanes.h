// What the tap kernels and the medians share.
#pragma once

#include "kernels/filter/filter.h"
#include "kernels/pixel_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// `for_each_block` over a row, fetching the upcoming one on the way.
template <int kBlock, class Body>
HWY_INLINE void for_each_block(const TapRow& row, const Body& body) {
  for_each_block<kBlock>(row.length, [&](int64_t i) HWY_ATTR {
    prefetch(row.upcoming.first + i * row.upcoming.bytes, kBlock * row.upcoming.bytes);
    body(i);
  });
}

// Integers that sort as floats do.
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
