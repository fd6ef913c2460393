// From output pixels to coordinates, and from coordinates to cells.
#pragma once

#include <bit>

#include "kernels/remap/remap.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::remap {

using Ints = hn::RebindToSigned<Floats>;
using Bits = hn::RebindToUnsigned<Floats>;
inline constexpr Ints kInts;
inline constexpr Bits kBits;

// Multiplies and adds separately, so that every tier finds the same coordinates.
template <bool kPerspective>
void project(const RemapProjectFamily::Line& given, int64_t count, float* x, float* y) {
  const RemapProjectFamily::Line line = given;
  FloatVec index = hn::Iota(kFloats, 0);
  for (int64_t i = 0; i < count; i += kLanes, index += splat(kLanes)) {
    FloatVec at_x = splat(line.start[0]) + index * splat(line.step[0]);
    FloatVec at_y = splat(line.start[1]) + index * splat(line.step[1]);
    if constexpr (kPerspective) {
      const FloatVec scale = splat(1) / (splat(line.start[2]) + index * splat(line.step[2]));
      at_x *= scale;
      at_y *= scale;
    }
    hn::StoreU(at_x, kFloats, x + i);
    hn::StoreU(at_y, kFloats, y + i);
  }
}

// Ties go to even. Highway's version spends four more instructions on values out of range.
HWY_INLINE hn::Vec<Ints> round_in_range(FloatVec value) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_cvtps_epi32(value.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_cvtps_epi32(value.raw)};
#else
  return hn::NearestInt(value);
#endif
}

// Positive floats sort as their bits do, and both negative ones and NaN sort above them all. So one
// unsigned maximum tells whether a whole span of coordinates is in range.
class RangeCheck {
 public:
  HWY_INLINE explicit RangeCheck(const SourceBounds::Axis& axis)
      : begin_(std::bit_cast<uint32_t>(axis.inside_begin)),
        length_(std::bit_cast<uint32_t>(axis.inside_end) - begin_),
        furthest_(hn::Zero(kBits)) {}

  template <bool kBeginsAtZero>
  HWY_INLINE void add(FloatVec coordinates) {
    const auto bits = hn::BitCast(kBits, coordinates);
    furthest_ = hn::Max(furthest_, kBeginsAtZero ? bits : bits - hn::Set(kBits, begin_));
  }
  HWY_INLINE bool passed() const { return hn::AllTrue(kBits, furthest_ < hn::Set(kBits, length_)); }

 private:
  uint32_t begin_, length_;
  hn::Vec<Bits> furthest_;
};

template <Interpolation kInterpolation, Phase kPhase>
bool locate(const SourceBounds& bounds, Coordinates at, int64_t count, const Cells& into) {
  constexpr bool kCubic = kInterpolation == Interpolation::kCubic;
  const Cells cells = into;
  const auto pixel_bytes = hn::Set(kInts, bounds.x.stride);
  const auto row_bytes = hn::Set(kInts, bounds.y.stride);
  RangeCheck check_x(bounds.x), check_y(bounds.y);
  for (int64_t i = 0; i < count; i += kLanes) {
    const FloatVec x = hn::LoadU(kFloats, at.x + i);
    const FloatVec y = hn::LoadU(kFloats, at.y + i);
    check_x.add<!kCubic>(x);
    check_y.add<!kCubic>(y);
    hn::Vec<Ints> column, row;
    if constexpr (kInterpolation == Interpolation::kNearest) {
      column = round_in_range(x);
      row = round_in_range(y);
    } else if constexpr (kPhase == Phase::kSteps) {
      const auto steps_x = round_in_range(x * splat(256));
      const auto steps_y = round_in_range(y * splat(256));
      column = hn::ShiftRight<8>(steps_x);
      row = hn::ShiftRight<8>(steps_y);
      const auto both = (steps_x & hn::Set(kInts, 255)) | hn::ShiftLeft<8>(steps_y);
      const hn::Rebind<uint16_t, Floats> narrow;
      hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(kBits, both)), narrow, cells.steps + i);
    } else {
      const FloatVec left = hn::Floor(x);
      const FloatVec top = hn::Floor(y);
      column = round_in_range(kCubic ? left - splat(1) : left);
      row = round_in_range(kCubic ? top - splat(1) : top);
      if constexpr (kPhase == Phase::kFractions) {
        hn::StoreU(x - left, kFloats, cells.fractions_x + i);
        hn::StoreU(y - top, kFloats, cells.fractions_y + i);
      }
    }
    hn::StoreU(row * row_bytes + column * pixel_bytes, kInts, cells.offsets + i);
  }
  return check_x.passed() && check_y.passed();
}

HWY_INLINE uint32_t bits_of(hn::Mask<Floats> mask) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(kFloats, mask, bytes);
  return bytes[0] | bytes[1] << 8;
}

inline void classify(const SourceBounds& given, Coordinates at, int64_t count, int32_t* offsets,
                     GroupMasks* masks) {
  const SourceBounds bounds = given;
  const auto is_inside = [](FloatVec value, const SourceBounds::Axis& axis) HWY_ATTR {
    return hn::And(value >= splat(axis.inside_begin), value < splat(axis.inside_end));
  };
  const auto is_outside = [](FloatVec value, const SourceBounds::Axis& axis) HWY_ATTR {
    return hn::Or(value <= splat(axis.before), value >= splat(axis.after));
  };
  for (int64_t first = 0; first < count; first += kRemapGroup) {
    GroupMasks group{0, 0};
    SWATH_UNROLL for (int lane = 0; lane < kRemapGroup; lane += kLanes) {
      const int64_t i = first + lane;
      const FloatVec x = hn::LoadU(kFloats, at.x + i);
      const FloatVec y = hn::LoadU(kFloats, at.y + i);
      const auto inside = hn::And(is_inside(x, bounds.x), is_inside(y, bounds.y));
      const auto outside = hn::Or(is_outside(x, bounds.x), is_outside(y, bounds.y));
      group.inside |= bits_of(inside) << lane;
      group.outside |= bits_of(hn::And(outside, hn::And(x == x, y == y))) << lane;
      hn::StoreU(hn::IfThenElseZero(hn::RebindMask(kInts, inside), hn::LoadU(kInts, offsets + i)),
                 kInts, offsets + i);
    }
    *masks++ = group;
  }
}

}  // namespace swath::kernels::SWATH_TIER::remap
HWY_AFTER_NAMESPACE();
