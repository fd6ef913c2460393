// Narrows several vectors to one of bytes, with saturation. Highway narrows one at a time, which
// takes two or three times the shuffles on x86.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

using Totals = hn::ScalableTag<int16_t>;

// Each 128 bits of the result hold a part of each of `kSources` vectors. This puts them in order.
template <int kSources>
HWY_INLINE void store_packed(hn::Vec<Totals> low, hn::Vec<Totals> high, uint8_t* to) {
  const hn::ScalableTag<uint8_t> bytes;
#if HWY_TARGET == HWY_AVX3
  hn::Vec<decltype(bytes)> packed{_mm512_packus_epi16(low.raw, high.raw)};
#elif HWY_TARGET == HWY_AVX2
  hn::Vec<decltype(bytes)> packed{_mm256_packus_epi16(low.raw, high.raw)};
#elif SWATH_ON_X86
  hn::Vec<decltype(bytes)> packed{_mm_packus_epi16(low.raw, high.raw)};
#elif SWATH_ON_NEON64
  hn::Vec<decltype(bytes)> packed(vqmovun_high_s16(vqmovun_s16(low.raw), high.raw));
#else
  const hn::Half<decltype(bytes)> half;
  auto packed = hn::Combine(bytes, hn::DemoteTo(half, high), hn::DemoteTo(half, low));
#endif
  if constexpr (kLanes > 4) {
    static constexpr auto kOrder = [] {
      constexpr int kPart = 4 / kSources, kSource = kLanes / kSources;
      std::array<int32_t, kLanes> order{};
      for (int i = 0; i < kLanes; ++i) {
        order[i] = i % kSource / kPart * 4 + i / kSource * kPart + i % kPart;
      }
      return order;
    }();
    const hn::ScalableTag<int32_t> words;
    packed = hn::BitCast(bytes, hn::TableLookupLanes(hn::BitCast(words, packed),
                                                     hn::SetTableIndices(words, kOrder.data())));
  }
  hn::StoreU(packed, bytes, to);
}

HWY_INLINE void store_as_bytes(hn::Vec<Totals> first, hn::Vec<Totals> second, uint8_t* to) {
  store_packed<2>(first, second, to);
}

// Four vectors, as `store_floored` would store them.
HWY_INLINE void store_as_bytes(const FloatVec* values, uint8_t* to) {
  using Ints = hn::Vec<hn::RebindToSigned<Floats>>;
  // The compiler's own conversion has no steps for overflow, which cannot happen here.
  using Whole [[gnu::vector_size(4 * kLanes)]] = int32_t;
  Ints whole[4];
  SWATH_UNROLL for (int v = 0; v < 4; ++v) {
    // In this order, NaN becomes zero on every tier.
    const FloatVec level = hn::Min(hn::Max(values[v], splat(0)), splat(255));
    whole[v] = from_builtin<Ints>(__builtin_convertvector(as_builtin(level), Whole));
  }
  store_packed<4>(hn::ReorderDemote2To(Totals(), whole[0], whole[1]),
                  hn::ReorderDemote2To(Totals(), whole[2], whole[3]), to);
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
