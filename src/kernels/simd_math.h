// Elementary functions on float32 vectors. NaN goes through each of them.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// c0 + c1 x + c2 x^2 + ...
template <class... Higher>
HWY_INLINE FloatVec polynomial(FloatVec x, float c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(c0);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(c0));
  }
}

// Adding this rounds a float to a whole number and leaves that number, plus the exponent bias, in
// the sum's low bits.
inline constexpr float kRoundingShift = 0x1.8p23F + 127;

HWY_INLINE FloatVec power_of_two(FloatVec shifted) {
  const hn::RebindToUnsigned<Floats> du;
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(du, shifted)));
}

// 2^x for x from -127, which gives 0, to 128, which gives infinity. Within 2e-7, relative.
HWY_INLINE FloatVec exp2_in_range(FloatVec x) {
  const FloatVec shifted = x + splat(kRoundingShift);
  const FloatVec fraction = x - (shifted - splat(kRoundingShift));
  return power_of_two(shifted) * polynomial(fraction, 1.0F, 0.693146978F, 0.24022242F,
                                            0.0555073375F, 0.00967151667F, 0.00132647387F);
}

HWY_INLINE FloatVec exp2_saturating(FloatVec x) {
  return exp2_in_range(clamp(x, splat(-127), splat(128)));
}

inline constexpr float kLog2E = 1.44269504088896F;

// numerator / (1 + 2^exponent), which is `numerator * sigmoid(-exponent ln 2)`.
HWY_INLINE FloatVec over_one_plus_exp2(FloatVec numerator, FloatVec exponent) {
  return numerator / (splat(1) + exp2_saturating(exponent));
}

HWY_INLINE FloatVec sigmoid(FloatVec x) { return over_one_plus_exp2(splat(1), x * splat(-kLog2E)); }

HWY_INLINE FloatVec tanh(FloatVec x) {
  const FloatVec magnitude = hn::Abs(x);
  const FloatVec large = splat(1) - over_one_plus_exp2(splat(2), magnitude * splat(2 * kLog2E));
  // That subtraction cancels near zero, where the Taylor series serves.
  const FloatVec small = magnitude * polynomial(x * x, 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315,
                                                62.0F / 2835, -1382.0F / 155925);
  return hn::CopySignToAbs(hn::IfThenElse(magnitude < splat(0.35F), small, large), x);
}

// Where `normal_tail` reaches zero.
inline constexpr float kNormalTailEnd = 12.98F;

// The standard normal distribution's upper tail for x from 0 to kNormalTailEnd, within 2e-7,
// absolute. The polynomial is a minimax fit of the tail's logarithm, weighted by the tail.
HWY_INLINE FloatVec normal_tail(FloatVec x) {
  return exp2_in_range(polynomial(x, -1.0F, -1.15112184F, -0.459041522F, -0.0530276573F,
                                  0.00782349881F, -0.00068933976F, 2.38614349e-05F));
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
