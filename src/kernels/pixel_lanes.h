// Moves the samples of an image into wider lanes and back.
#pragma once

#include <limits>

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// As many samples as `d` has lanes, which must hold them exactly.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_widened(D d, const T* from) {
  using Lane = hn::TFromD<D>;
  if constexpr (std::is_same_v<T, Lane>) {
    return hn::LoadU(d, from);
  } else if constexpr (std::is_integral_v<T> == std::is_integral_v<Lane>) {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, D>(), from));
  } else if constexpr (std::is_same_v<Lane, float>) {
    return hn::ConvertTo(d, load_widened(hn::Rebind<int32_t, D>(), from));
  } else {
    return hn::PromoteTo(d, load_widened(hn::Rebind<int32_t, D>(), from));
  }
}

// Integers round down and saturate, and NaN becomes zero. Add a half first to round to nearest.
template <class T>
HWY_INLINE void store_floored(FloatVec value, T* to) {
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(value, kFloats, to);
  } else {
    using Limits = std::numeric_limits<T>;
    const FloatVec capped = hn::Min(value, splat(Limits::max()));
    if constexpr (std::is_signed_v<T>) {
      value =
          hn::IfThenZeroElse(hn::IsNaN(value), hn::Floor(hn::Max(capped, splat(Limits::min()))));
    } else {
      value = hn::IfThenElseZero(value > splat(0), capped);
    }
    const hn::Rebind<T, Floats> narrow;
    hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(hn::RebindToSigned<Floats>(), value)), narrow,
               to);
  }
}

HWY_INLINE void prefetch(const void* first, int64_t bytes) {
  for (int64_t i = 0; i < bytes; i += 64) __builtin_prefetch(static_cast<const char*>(first) + i);
}

// Calls `body(i)` for blocks of `kBlock` elements that cover `length`. The last block overlaps the
// one before it, and a lone block may reach past the end.
template <int kBlock, class Body>
HWY_INLINE void for_each_block(int64_t length, const Body& body) {
  const int64_t last = std::max<int64_t>(length - kBlock, 0);
  for (int64_t i = 0;; i = std::min(i + kBlock, last)) {
    body(i);
    if (i == last) return;
  }
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
