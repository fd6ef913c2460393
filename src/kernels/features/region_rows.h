// The kernels of adaptive thresholds and of connected components.
#pragma once

#include "kernels/features/features.h"
#include "kernels/features/mask_bits.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

template <class Mean>
void threshold_at_means(const uint8_t* samples, const std::byte* means, uint8_t* to, int64_t length,
                        AdaptiveRule rule) {
  constexpr bool kRounds = std::is_same_v<Mean, float>;
  const hn::ScalableTag<std::conditional_t<kRounds, int32_t, int16_t>> d;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  constexpr int kStep = kLanesOf<decltype(d)>;
  const auto verdicts = [&](hn::Vec<decltype(bytes)> given, int64_t i) SWATH_INLINE_LAMBDA {
    const Mean* mean = reinterpret_cast<const Mean*>(means) + i;
    auto excess = hn::PromoteTo(d, given);
    if constexpr (kRounds) {
      excess -= hn::NearestInt(hn::LoadU(kFloats, mean));
    } else {
      excess -= load_widened(d, mean);
    }
    return hn::DemoteTo(bytes, hn::IfThenElse(excess > hn::Set(d, rule.limit),
                                              hn::Set(d, rule.above), hn::Set(d, rule.otherwise)));
  };
  int64_t i = 0;
  for (; i + kStep <= length; i += kStep) {
    hn::StoreU(verdicts(hn::LoadU(bytes, samples + i), i), bytes, to + i);
  }
  if (i == length) return;
  store_first(verdicts(load_first(bytes, samples + i, length - i), i), bytes, to + i, length - i);
}

inline int64_t find_runs(const uint8_t* row, int64_t width, int32_t* bounds) {
  const Pixels d;
  int32_t* end = bounds;
  uint64_t previous = 0;
  // The zeros after the row end its last run.
  for (int64_t first = 0; first <= width; first += 64) {
    uint64_t bits = 0;
    for (int64_t x = first; x < first + 64 && x < width; x += kPixelLanes) {
      const PixelVec pixels =
          x + kPixelLanes <= width ? hn::LoadU(d, row + x) : load_first(d, row + x, width - x);
      bits |= bits_of(d, pixels != hn::Zero(d)) << (x - first);
    }
    end = append_places(bits ^ (bits << 1 | previous >> 63), first, end);
    previous = bits;
  }
  return (end - bounds) / 2;
}

inline void paint_runs(const PixelRun* runs, int64_t count, int32_t* labels, int64_t width) {
  const hn::ScalableTag<int32_t> d;
  // What a whole vector spills over, the next stretch overwrites.
  const auto paint = [&](int64_t x, int64_t end, int32_t label) SWATH_INLINE_LAMBDA {
    if (end + kLanes > width) [[unlikely]] {
      for (; x + kLanes <= end; x += kLanes) hn::StoreU(hn::Set(d, label), d, labels + x);
      return store_first(hn::Set(d, label), d, labels + x, end - x);
    }
    do {
      hn::StoreU(hn::Set(d, label), d, labels + x);
    } while ((x += kLanes) < end);
  };
  int64_t x = 0;
  for (const PixelRun run : std::span(runs, count)) {
    paint(x, run.begin, 0);
    paint(run.begin, run.end, run.label);
    x = run.end;
  }
  paint(x, width, 0);
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
