// The kernels of the histograms of oriented gradients. A lane is a cell, or a block.
#pragma once

#include <numbers>

#include "kernels/features/features.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

static_assert(kHogBlock % kLanes == 0);

// The angle of the line through (x, y), as a share of half a turn. The polynomial is that of
// `arctangent` in pixels_simd.cc, without the fused steps that round differently on some CPUs.
HWY_INLINE FloatVec half_turns(FloatVec x, FloatVec y) {
  constexpr float kTerms[] = {0.00681177581F, -0.0336041668F, 0.0796236091F, -0.132333385F,
                              0.198078146F,   -0.333173679F,  0.999996112F};
  const FloatVec run = hn::Abs(x), rise = hn::Abs(y);
  const FloatVec ratio = hn::Min(run, rise) / hn::Max(hn::Max(run, rise), splat(1e-9F));
  FloatVec angle = splat(kTerms[0] * std::numbers::inv_pi_v<float>);
  SWATH_UNROLL for (int i = 1; i < 7; ++i) {
    angle = angle * (ratio * ratio) + splat(kTerms[i] * std::numbers::inv_pi_v<float>);
  }
  angle *= ratio;
  angle = hn::IfThenElse(rise > run, splat(0.5F) - angle, angle);
  return hn::IfThenElse(x * y < hn::Zero(kFloats), splat(1) - angle, angle);
}

inline void vote(HogNeighbours pixels, int64_t length, int64_t bins, float* votes) {
  const FloatVec bin_count = splat(static_cast<float>(bins));
  for (int64_t i = 0; i < length; i += kLanes) {
    FloatVec dx = hn::Zero(kFloats), dy = dx, square = dx;
    for (int64_t c = 0, at = i; c < pixels.channels; ++c, at += pixels.channel_stride) {
      const FloatVec x = hn::Load(kFloats, pixels.right + at) - hn::Load(kFloats, pixels.left + at);
      const FloatVec y =
          hn::Load(kFloats, pixels.below + at) - hn::Load(kFloats, pixels.above + at);
      const auto steeper = x * x + y * y > square;
      dx = hn::IfThenElse(steeper, x, dx);
      dy = hn::IfThenElse(steeper, y, dy);
      square = hn::Max(x * x + y * y, square);
    }
    // Bins are centred on halves, and the first follows the last.
    const FloatVec place = half_turns(dx, dy) * bin_count + splat(0.5F);
    const FloatVec whole = hn::Floor(place);
    const FloatVec upper_bin = hn::IfThenZeroElse(whole == bin_count, whole);
    const FloatVec strength = hn::Sqrt(square);
    const FloatVec upper_share = strength * (place - whole);
    const FloatVec lower_share = strength - upper_share;
    auto is_lower = upper_bin == hn::Zero(kFloats);
    FloatVec bin = bin_count;
    for (int64_t row = bins - 1; row >= 0; --row) {
      bin -= splat(1);
      const auto is_upper = upper_bin == bin;
      hn::Store(
          hn::IfThenElseZero(is_upper, upper_share) | hn::IfThenElseZero(is_lower, lower_share),
          kFloats, votes + row * length + i);
      is_lower = is_upper;
    }
  }
}

// To length one, then capped, then to length one again. The constants are OpenCV's, so that models
// carry over.
inline void normalize_blocks(float* blocks, int64_t length, int64_t bins, int64_t cells,
                             int64_t cell_stride) {
  for (int64_t i = 0; i < length; i += kLanes) {
    // Returns the length of what it leaves.
    const auto rescale = [&](FloatVec scale, float cap) HWY_ATTR {
      FloatVec squares = hn::Zero(kFloats);
      for (int64_t cell = 0; cell < cells; ++cell) {
        float* at = blocks + cell * cell_stride + i;
        for (int64_t bin = 0; bin < bins; ++bin, at += length) {
          const FloatVec value = hn::Min(hn::Load(kFloats, at) * scale, splat(cap));
          hn::Store(value, kFloats, at);
          squares += value * value;
        }
      }
      return hn::Sqrt(squares);
    };
    const FloatVec raw = rescale(splat(1), std::numeric_limits<float>::max());
    const FloatVec margin = splat(0.1F * static_cast<float>(cells * bins));
    const FloatVec capped = rescale(splat(1) / (raw + margin), 0.2F);
    rescale(splat(1) / (capped + splat(1e-3F)), 1);
  }
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
