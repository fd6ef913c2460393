// The kernels of FAST, and of the corners that come from sums of gradients.
#pragma once

#include "kernels/features/features.h"
#include "kernels/features/mask_bits.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// Clockwise from the top, as (y, x).
inline constexpr int kFastCircle[16][2] = {{-3, 0}, {-3, 1},  {-2, 2},  {-1, 3}, {0, 3},  {1, 3},
                                           {2, 2},  {3, 1},   {3, 0},   {3, -1}, {2, -2}, {1, -3},
                                           {0, -3}, {-1, -3}, {-2, -2}, {-3, -1}};

// Of two pixels, the one that is less like a bright arc, or with `kBright` false, a dark one.
template <bool kBright>
HWY_INLINE PixelVec weaker(PixelVec a, PixelVec b) {
  return kBright ? hn::Min(a, b) : hn::Max(a, b);
}

// The weakest pixel of the strongest arc of nine. Arcs come in pairs that share eight pixels.
template <bool kBright>
HWY_INLINE PixelVec best_arc(const PixelVec (&circle)[16]) {
  PixelVec twos[8], fours[8];
  SWATH_UNROLL for (int i = 0; i < 8; ++i) {
    twos[i] = weaker<kBright>(circle[2 * i], circle[2 * i + 1]);
  }
  SWATH_UNROLL for (int i = 0; i < 8; ++i) fours[i] = weaker<kBright>(twos[i], twos[(i + 1) % 8]);
  PixelVec best = hn::Set(Pixels(), kBright ? 0 : 255);
  SWATH_UNROLL for (int i = 0; i < 8; ++i) {
    const PixelVec eight = weaker<kBright>(fours[i], fours[(i + 2) % 8]);
    const PixelVec ninth = weaker<!kBright>(circle[(2 * i + 15) % 16], circle[(2 * i + 8) % 16]);
    best = weaker<!kBright>(best, weaker<kBright>(eight, ninth));
  }
  return best;
}

inline void measure_fast(const uint8_t* centres, int64_t stride, int64_t length, uint8_t threshold,
                         uint8_t* strengths) {
  const Pixels d;
  const PixelVec limit = hn::Set(d, threshold);
  for_each_block<kPixelLanes>(length, [=](int64_t x) HWY_ATTR {
    const auto on_circle = [&](int i) SWATH_INLINE_LAMBDA {
      return hn::LoadU(d, centres + x + kFastCircle[i][0] * stride + kFastCircle[i][1]);
    };
    const PixelVec centre = hn::LoadU(d, centres + x);
    const auto contrast = [&](PixelVec bright, PixelVec dark) SWATH_INLINE_LAMBDA {
      return hn::Max(hn::SaturatedSub(bright, centre), hn::SaturatedSub(centre, dark));
    };
    // Every arc holds the top or the bottom, and the left or the right. That rules out plain areas.
    const PixelVec top = on_circle(0), right = on_circle(4);
    const PixelVec bottom = on_circle(8), left = on_circle(12);
    const PixelVec bound = contrast(hn::Min(hn::Max(top, bottom), hn::Max(left, right)),
                                    hn::Max(hn::Min(top, bottom), hn::Min(left, right)));
    PixelVec strength = hn::Zero(d);
    if (!hn::AllFalse(d, bound > limit)) {
      PixelVec circle[16];
      SWATH_UNROLL for (int i = 0; i < 16; ++i) circle[i] = on_circle(i);
      strength = contrast(best_arc<true>(circle), best_arc<false>(circle));
      strength = hn::IfThenElseZero(strength > limit, strength);
    }
    hn::StoreU(strength, d, strengths + x);
  });
}

// Calls `visit` on vectors of the eight neighbours.
template <class D, class T, class Visitor>
HWY_INLINE void for_each_neighbour(D d, const T* above, const T* row, const T* below,
                                   const Visitor& visit) {
  SWATH_UNROLL for (int dx = -1; dx <= 1; ++dx) {
    visit(hn::LoadU(d, above + dx));
    if (dx != 0) visit(hn::LoadU(d, row + dx));
    visit(hn::LoadU(d, below + dx));
  }
}

template <bool kSuppress>
int64_t find_fast(const uint8_t* above, const uint8_t* strengths, const uint8_t* below,
                  int64_t length, int32_t* columns) {
  const Pixels d;
  int32_t* end = columns;
  for (int64_t x = 0; x < length; x += kPixelLanes) {
    // A neighbour that is no corner scores zero, which is a strength of one.
    PixelVec rival = hn::Set(d, kSuppress ? 1 : 0);
    if constexpr (kSuppress) {
      for_each_neighbour(d, above + x, strengths + x, below + x,
                         [&](PixelVec other)
                             SWATH_INLINE_LAMBDA { rival = hn::Max(rival, other); });
    }
    end = append_places(bits_of(d, hn::LoadU(d, strengths + x) > rival), x, end);
  }
  return end - columns;
}

template <class Gradient>
void sum_products(const std::byte* const* dx, const std::byte* const* dy, int64_t rows,
                  int64_t width, GradientProducts sums) {
  for (int64_t i = 0; i < width; i += 2 * kLanes) {
    FloatVec totals[2][3];
    SWATH_UNROLL for (int v = 0; v < 6; ++v) totals[v / 3][v % 3] = hn::Zero(kFloats);
    for (int64_t row = 0; row < rows; ++row) {
      SWATH_UNROLL for (int64_t v = 0; v < 2; ++v) {
        const int64_t at = i + v * kLanes;
        const FloatVec x = load_widened(kFloats, reinterpret_cast<const Gradient*>(dx[row]) + at);
        const FloatVec y = load_widened(kFloats, reinterpret_cast<const Gradient*>(dy[row]) + at);
        totals[v][0] += x * x;
        totals[v][1] += x * y;
        totals[v][2] += y * y;
      }
    }
    SWATH_UNROLL for (int64_t v = 0; v < 6; ++v) {
      hn::StoreU(totals[v / 3][v % 3], kFloats, sums[v % 3] + i + v / 3 * kLanes);
    }
  }
}

inline void respond(GradientProducts sums, int64_t width, CornerMeasure measure, float* responses) {
  for (int64_t x = 0; x < width; x += kLanes) {
    FloatVec totals[3];
    SWATH_UNROLL for (int p = 0; p < 3; ++p) totals[p] = hn::LoadU(kFloats, sums[p] + x);
    for (int64_t dx = 1; dx < measure.block; ++dx) {
      SWATH_UNROLL for (int p = 0; p < 3; ++p) totals[p] += hn::LoadU(kFloats, sums[p] + x + dx);
    }
    SWATH_UNROLL for (FloatVec& total : totals) total *= splat(measure.scale);
    const FloatVec xx = totals[0], xy = totals[1], yy = totals[2];
    const FloatVec trace = xx + yy;
    FloatVec response;
    if (measure.is_harris) {
      response = xx * yy - xy * xy - splat(measure.k) * trace * trace;
    } else {
      const FloatVec half_gap = splat(0.5F) * (xx - yy);
      response = splat(0.5F) * trace - hn::Sqrt(half_gap * half_gap + xy * xy);
    }
    if (x + kLanes > width) return store_first(response, kFloats, responses + x, width - x);
    hn::StoreU(response, kFloats, responses + x);
  }
}

inline int64_t find_peaks(const float* above, const float* responses, const float* below,
                          int64_t width, float least, int32_t* columns) {
  int32_t* end = columns;
  // Gathering many vectors' bits first leaves fewer branches that cannot be predicted.
  for (int64_t first = 0; first < width; first += kFeatureBlock) {
    auto any = hn::LoadU(kFloats, responses + first) > splat(least);
    SWATH_UNROLL for (int i = kLanes; i < kFeatureBlock; i += kLanes) {
      any = hn::Or(any, hn::LoadU(kFloats, responses + first + i) > splat(least));
    }
    if (hn::AllFalse(kFloats, any)) continue;
    uint64_t bits = 0;
    for (int64_t x = first; x < first + kFeatureBlock; x += kLanes) {
      const FloatVec response = hn::LoadU(kFloats, responses + x);
      auto is_peak = response > splat(least);
      for_each_neighbour(kFloats, above + x, responses + x, below + x,
                         [&](FloatVec other) SWATH_INLINE_LAMBDA {
                           is_peak = hn::And(is_peak, response >= other);
                         });
      bits |= bits_of(kFloats, is_peak) << (x - first);
    }
    end = append_places(bits, first, end);
  }
  return end - columns;
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
