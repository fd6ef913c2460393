// The kernels of optical flow. They go down a window in strips that are one vector wide.
#pragma once

#include "kernels/features/features.h"
#include "kernels/pixel_lanes.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

using Slopes = hn::ScalableTag<int16_t>;
using SlopeVec = hn::Vec<Slopes>;
using PairSums = hn::ScalableTag<int32_t>;
using PairSumVec = hn::Vec<PairSums>;
inline constexpr int64_t kStripWidth = kLanesOf<Slopes>;
static_assert(kFlowBlock % kStripWidth == 0);

HWY_INLINE PairSumVec sum_pairs_of_products(SlopeVec a, SlopeVec b) {
  PairSumVec rest = hn::Zero(PairSums());
  const PairSumVec some =
      hn::ReorderWidenMulAccumulate(PairSums(), a, b, hn::Zero(PairSums()), rest);
  return hn::RearrangeToOddPlusEven(some, rest);
}

HWY_INLINE int64_t wide_total(PairSumVec sums) {
  const hn::Half<PairSums> half;
  const hn::Repartition<int64_t, PairSums> wide;
  return hn::GetLane(hn::SumOfLanes(wide, hn::PromoteTo(wide, hn::LowerHalf(half, sums)) +
                                              hn::PromoteTo(wide, hn::UpperHalf(half, sums))));
}

// Rounded. The fraction is in units of 2^-15.
HWY_INLINE SlopeVec times(SlopeVec x, int fraction) {
  return hn::MulFixedPoint15(x, hn::Set(Slopes(), static_cast<int16_t>(fraction)));
}

// Scharr's weights, 3, 10 and 3, over `kDivisor`.
template <int kDivisor>
HWY_INLINE SlopeVec smoothed(SlopeVec first, SlopeVec middle, SlopeVec last) {
  return times(first + last, 3 * 32768 / kDivisor) + times(middle, 10 * 32768 / kDivisor);
}

inline std::array<int64_t, 3> measure_window(PixelRows pixels, double down, double across,
                                             const FlowWindow& given) {
  // A slope is at most 16 * 255, so a lane has room for this many pairs of squares.
  constexpr int64_t kRowsPerSum = 64;
  const FlowWindow window = given;  // stores cannot alias a copy
  const Slopes d;
  // Samples are held in 64ths of a level.
  const auto right_share = static_cast<int16_t>((static_cast<int>(across * 128) + 1) / 2);
  const SlopeVec right = hn::Set(d, right_share), left = hn::Set(d, 64) - right;
  const auto lower_share = static_cast<int>(down * 32767);
  // A row's difference across, and its smoothed value.
  struct Line {
    SlopeVec rise, level;
  };
  std::array<int64_t, 3> totals{};
  int16_t* slopes = window.slopes;
  for (int64_t x = 0; x < window.width; x += kStripWidth) {
    const SlopeVec column_weights =
        hn::IfThenElseZero(hn::FirstN(d, std::min(window.width - x, kStripWidth)),
                           hn::LoadU(d, window.column_weights + x));
    const uint8_t* row = pixels.first + x;
    Line source{hn::Zero(d), hn::Zero(d)}, upper = source, middle = source;
    PairSumVec yy = hn::Zero(PairSums()), yx = yy, xx = yy;
    for (int64_t y = -3; y < window.height; ++y, row += pixels.stride) {
      SlopeVec samples[3];
      SWATH_UNROLL for (int i = 0; i < 3; ++i) {
        samples[i] = load_widened(d, row + i) * left + load_widened(d, row + i + 1) * right;
      }
      const Line next{samples[2] - samples[0], smoothed<16>(samples[0], samples[1], samples[2])};
      const Line lower{source.rise + times(next.rise - source.rise, lower_share),
                       source.level + times(next.level - source.level, lower_share)};
      if (y >= 0) {
        const SlopeVec dy = times(lower.level - upper.level, 32768 / 4);
        const SlopeVec dx = smoothed<64>(upper.rise, middle.rise, lower.rise);
        const SlopeVec weights = times(column_weights, window.row_weights[y]);
        const SlopeVec weighted_dy = hn::MulFixedPoint15(dy, weights);
        const SlopeVec weighted_dx = hn::MulFixedPoint15(dx, weights);
        hn::Store(weighted_dy, d, slopes);
        hn::Store(weighted_dx, d, slopes + kStripWidth);
        slopes += 2 * kStripWidth;
        yy += sum_pairs_of_products(weighted_dy, dy);
        yx += sum_pairs_of_products(weighted_dy, dx);
        xx += sum_pairs_of_products(weighted_dx, dx);
        if (y + 1 == window.height || y + 1 == kRowsPerSum) {
          totals = {totals[0] + wide_total(yy), totals[1] + wide_total(yx),
                    totals[2] + wide_total(xx)};
          yy = yx = xx = hn::Zero(PairSums());
        }
      }
      source = next;
      upper = middle;
      middle = lower;
    }
  }
  static_assert(kMaxFlowWindow <= 2 * kRowsPerSum);
  return totals;
}

inline std::array<int64_t, 8> correlate_window(PixelRows pixels, const FlowWindow& window) {
  const Slopes d;
  std::array<int64_t, 8> totals{};
  const int16_t* slopes = window.slopes;
  for (int64_t x = 0; x < window.width; x += kStripWidth) {
    const uint8_t* row = pixels.first + x;
    PairSumVec sums[8];
    SWATH_UNROLL for (PairSumVec& sum : sums) sum = hn::Zero(PairSums());
    SlopeVec corners[4] = {load_widened(d, row), load_widened(d, row + 1)};
    for (int64_t y = 0; y < window.height; ++y, slopes += 2 * kStripWidth) {
      row += pixels.stride;
      corners[2] = load_widened(d, row);
      corners[3] = load_widened(d, row + 1);
      SWATH_UNROLL for (int i = 0; i < 8; ++i) {
        sums[i] += sum_pairs_of_products(corners[i / 2], hn::Load(d, slopes + i % 2 * kStripWidth));
      }
      corners[0] = corners[2];
      corners[1] = corners[3];
    }
    SWATH_UNROLL for (int i = 0; i < 8; ++i) {
      totals[i] += hn::GetLane(hn::SumOfLanes(PairSums(), sums[i]));
    }
  }
  return totals;
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
