// The 8-bit colour arithmetic takes even and odd pixels from the two halves of 16-bit lanes. That
// needs no shuffles, and lines each pair of pixels up with its chroma.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::pair_lanes {

using Bytes = hn::ScalableTag<uint8_t>;
using Shorts = hn::ScalableTag<int16_t>;
using ShortVec = hn::Vec<Shorts>;
inline constexpr Bytes kBytes;
inline constexpr Shorts kShorts;
inline constexpr hn::RebindToUnsigned<Shorts> kUnsignedShorts;
inline constexpr hn::Half<Bytes> kHalfBytes;

HWY_INLINE ShortVec even_bytes(hn::Vec<Bytes> bytes) {
  return hn::BitCast(kShorts, bytes) & hn::Set(kShorts, 0xff);
}

HWY_INLINE ShortVec odd_bytes(hn::Vec<Bytes> bytes) {
  return hn::BitCast(kShorts, hn::ShiftRight<8>(hn::BitCast(kUnsignedShorts, bytes)));
}

// Saturates, and drops `kBits` fraction bits.
template <int kBits>
HWY_INLINE hn::Vec<Bytes> to_bytes(ShortVec even, ShortVec odd) {
  const auto level = [](ShortVec value) HWY_ATTR {
    value = hn::Max(hn::ShiftRight<kBits>(value), hn::Zero(kShorts));
    return kBits == 7 ? value : hn::Min(value, hn::Set(kShorts, 255));
  };
  return hn::BitCast(kBytes, level(even) | hn::ShiftLeft<8>(level(odd)));
}

}  // namespace swath::kernels::SWATH_TIER::pair_lanes
HWY_AFTER_NAMESPACE();
