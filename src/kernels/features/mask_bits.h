// From a mask to the places where it is true.
#pragma once

#include <bit>

#include "kernels/pixel_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

using Pixels = hn::ScalableTag<uint8_t>;
using PixelVec = hn::Vec<Pixels>;
inline constexpr int kPixelLanes = kLanesOf<Pixels>;

template <class D>
HWY_INLINE uint64_t bits_of(D d, hn::Mask<D> mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(d, mask, reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

// Writes `first` plus the index of each bit that is set, and returns the end of what it wrote.
HWY_INLINE int32_t* append_places(uint64_t bits, int64_t first, int32_t* to) {
  for (; bits != 0; bits &= bits - 1) *to++ = static_cast<int32_t>(first + std::countr_zero(bits));
  return to;
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
