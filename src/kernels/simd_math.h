// Elementary functions on float32 vectors. NaN goes through each of them.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/register_tables.h"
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

// The lower half of `clamp`.
HWY_INLINE FloatVec at_least(FloatVec x, FloatVec low) {
#if SWATH_ON_NEON
  return FloatVec(vmaxq_f32(x.raw, low.raw));
#else
  return hn::Max(low, x);
#endif
}

// Stands for `x` in a comparison with `other`. Armv7 takes denormals for zero, so where both are
// that small, it compares their bits as whole numbers.
HWY_INLINE FloatVec comparable(FloatVec x, [[maybe_unused]] FloatVec other) {
#if SWATH_ON_NEON32
  const auto whole = hn::BitCast(hn::RebindToSigned<Floats>(), hn::Abs(x));
  return hn::IfThenElse(hn::And(x == splat(0), other == splat(0)),
                        hn::CopySignToAbs(hn::ConvertTo(kFloats, whole), x), x);
#else
  return x;
#endif
}

// These two return NaN if either operand is NaN, on every tier.
HWY_INLINE FloatVec max_or_nan(FloatVec a, FloatVec b) {
  return hn::IfThenElse(hn::Or(comparable(a, b) > comparable(b, a), hn::IsNaN(a)), a, b);
}

HWY_INLINE FloatVec min_or_nan(FloatVec a, FloatVec b) {
  return hn::IfThenElse(hn::Or(comparable(a, b) < comparable(b, a), hn::IsNaN(a)), a, b);
}

// Adding this rounds a float to a whole number and leaves that number, plus the exponent bias, in
// the sum's low bits.
inline constexpr float kRoundingShift = 0x1.8p23F + 127;

HWY_INLINE FloatVec power_of_two(FloatVec shifted) {
  const hn::RebindToUnsigned<Floats> du;
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(du, shifted)));
}

// AVX-512 has an instruction that scales by any power of two. The other tiers write the exponent's
// bits, and so need x from -127, which gives 0, to 128, which gives infinity.
inline constexpr bool kExp2TakesAnyRange = HWY_TARGET == HWY_AVX3;

HWY_INLINE FloatVec into_exp2_range(FloatVec x) {
  return kExp2TakesAnyRange ? x : clamp(x, splat(-127), splat(128));
}

// Two factors of 2^x, which leave the caller room for a fused addition. Within 3e-7, relative.
struct Exp2Factors {
  HWY_INLINE explicit Exp2Factors(FloatVec x) {
#if HWY_TARGET == HWY_AVX3
    // What is left of x beyond the nearest thirty-second.
    const FloatVec rest{_mm512_reduce_ps(x.raw, 5 << 4 | _MM_FROUND_NO_EXC)};
    const FloatVec root = look_up(kRootsOfTwo, x + splat(0x1.8p18F));
    coarse = FloatVec{_mm512_scalef_ps(root.raw, (x - rest).raw)};
    fine = polynomial(rest, 1.0F, 0.693157343F, 0.240226507F);
#else
    const FloatVec shifted = x + splat(kRoundingShift);
    coarse = power_of_two(shifted);
    fine = polynomial(x - (shifted - splat(kRoundingShift)), 1.0F, 0.693146978F, 0.24022242F,
                      0.0555073375F, 0.00967151667F, 0.00132647387F);
#endif
  }

  FloatVec coarse, fine;
};

HWY_INLINE FloatVec exp2_in_range(FloatVec x) {
  const Exp2Factors power(x);
  return power.coarse * power.fine;
}

HWY_INLINE FloatVec exp2_saturating(FloatVec x) { return exp2_in_range(into_exp2_range(x)); }

// For x of at most zero, which needs only the lower limit.
HWY_INLINE FloatVec exp2_of_negative(FloatVec x) {
  return exp2_in_range(kExp2TakesAnyRange ? x : at_least(x, splat(-127)));
}

inline constexpr float kLog2E = 1.44269504088896F;

// numerator / (1 + 2^exponent), which is `numerator * sigmoid(-exponent ln 2)`.
HWY_INLINE FloatVec over_one_plus_exp2(FloatVec numerator, FloatVec exponent) {
  const Exp2Factors power(into_exp2_range(exponent));
  return numerator / hn::MulAdd(power.coarse, power.fine, splat(1));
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

// Where `normal_tail` falls below every normal float.
inline constexpr float kNormalTailEnd = 12.98F;

// The standard normal distribution's upper tail for x from 0 to kNormalTailEnd, within 2e-7,
// absolute. The polynomial is a minimax fit of the tail's logarithm, weighted by the tail.
HWY_INLINE FloatVec normal_tail(FloatVec x) {
  return exp2_in_range(polynomial(x, -1.0F, -1.15112184F, -0.459041522F, -0.0530276573F,
                                  0.00782349881F, -0.00068933976F, 2.38614349e-05F));
}

// x P(x) = max(x, 0) - |x| P(-|x|), which cancels on neither side.
HWY_INLINE FloatVec gelu(FloatVec x) {
#if HWY_TARGET == HWY_AVX3
  const FloatVec magnitude = hn::Min(hn::Abs(x), splat((kTableSize - 1) / kTailPiecesPerUnit));
  const FloatVec piece = hn::MulAdd(magnitude, splat(kTailPiecesPerUnit), splat(0x1.8p23F));
  FloatVec tail = look_up(kNormalTailCubics[3], piece);
  SWATH_UNROLL for (int k = 2; k >= 0; --k) {
    tail = hn::MulAdd(tail, magnitude, look_up(kNormalTailCubics[k], piece));
  }
#else
  const FloatVec magnitude = hn::Min(hn::Abs(x), splat(kNormalTailEnd));
  const FloatVec tail = normal_tail(magnitude);
#endif
  // This form of max(x, 0) is NaN at minus infinity, as x P(x) is.
  const FloatVec positive_part = hn::MulAdd(x, splat(0.5F), hn::Abs(x) * splat(0.5F));
  return hn::NegMulAdd(magnitude, tail, positive_part);
}

inline constexpr float kLn2 = 0.693147180559945F;

// e^x over the whole range, denormal results included. Within 3e-7, relative.
HWY_INLINE FloatVec exp(FloatVec x) {
  x = clamp(x, splat(-104), splat(89));
  const FloatVec shift = splat(kRoundingShift);
  const FloatVec whole = hn::MulAdd(x, splat(kLog2E), shift) - shift;
  // ln 2 in two parts, the first so short that its product with `whole` is exact.
  FloatVec rest = hn::NegMulAdd(whole, splat(0.693359375F), x);
  rest = hn::NegMulAdd(whole, splat(static_cast<float>(std::numbers::ln2 - 0.693359375)), rest);
  const FloatVec near_one = polynomial(rest, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120,
                                       1.0F / 720, 1.0F / 5040);
  // 2^whole may be out of range where the result is not, so it is applied in halves.
  const FloatVec half = hn::MulAdd(whole, splat(0.5F), shift);
  return near_one * power_of_two(half) * power_of_two(whole - (half - shift) + shift);
}

HWY_INLINE FloatVec expm1(FloatVec x) {
  const FloatVec small =
      x * polynomial(x, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
  return hn::IfThenElse(hn::Abs(x) < splat(0.35F), small, exp(x) - splat(1));
}

// ln(1 + x) for x from -0.5 to 1, as the series of 2 atanh(x / (2 + x)).
HWY_INLINE FloatVec log1p_near_zero(FloatVec x) {
  const FloatVec s = x / (splat(2) + x);
  return s * polynomial(s * s, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11, 2.0F / 13);
}

HWY_INLINE FloatVec log(FloatVec x) {
  const hn::RebindToSigned<Floats> di;
  const auto denormal = x < splat(0x1p-126F);
  const auto bits = hn::BitCast(di, hn::IfThenElse(denormal, x * splat(0x1p24F), x));
  // x = 2^exponent * mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
  constexpr int32_t kRootHalfBits = 0x3f3504f3;
  const auto exponent = hn::ShiftRight<23>(bits - hn::Set(di, kRootHalfBits));
  const FloatVec mantissa = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(exponent));
  const FloatVec twos = hn::ConvertTo(kFloats, exponent) - hn::IfThenElseZero(denormal, splat(24));
  FloatVec y = hn::MulAdd(twos, splat(kLn2), log1p_near_zero(mantissa - splat(1)));
  y = hn::IfThenElse(x < splat(kInfinity), y, x);
  y = hn::IfThenElse(x < splat(0), splat(std::numeric_limits<float>::quiet_NaN()), y);
  return hn::IfThenElse(x == splat(0), splat(-kInfinity), y);
}

// sin(x + kQuarters * pi / 2), for 0 or 1 quarter turns.
template <int kQuarters>
HWY_INLINE FloatVec sine(FloatVec x) {
  const FloatVec shift = splat(0x1.8p23F);
  const FloatVec shifted =
      hn::MulAdd(x, splat(std::numbers::inv_pi_v<float>), splat(0.5F * kQuarters)) + shift;
  const FloatVec quarters = hn::MulSub(shifted - shift, splat(2), splat(kQuarters));
  // pi / 2 in parts so short that their products with `quarters` are exact.
  constexpr float kParts[] = {0x1.92p+0F, 0x1.fb4p-12F, 0x1.444p-24F, 2.56334415e-12F};
  FloatVec rest = x;
  SWATH_UNROLL for (const float part : kParts) rest = hn::NegMulAdd(quarters, splat(part), rest);
  const hn::RebindToUnsigned<Floats> du;
  const FloatVec sign = hn::BitCast(kFloats, hn::ShiftLeft<31>(hn::BitCast(du, shifted)));
  const FloatVec y =
      hn::Xor(rest, sign) * polynomial(rest * rest, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040,
                                       1.0F / 362880, -1.0F / 39916800, 1.0F / 6227020800);
  const auto too_large = hn::Abs(x) > splat(8192);
  if (HWY_LIKELY(hn::AllFalse(kFloats, too_large))) return y;
  HWY_ALIGN float lanes[kLanes];
  hn::Store(x, kFloats, lanes);
  for (float& lane : lanes) lane = kQuarters == 0 ? std::sin(lane) : std::cos(lane);
  return hn::IfThenElse(too_large, hn::Load(kFloats, lanes), y);
}

// Within 1e-6, relative.
HWY_INLINE FloatVec erf(FloatVec x) {
  const FloatVec magnitude = hn::Abs(x);
  const FloatVec tail =
      normal_tail(clamp(magnitude * splat(1.41421356F), splat(0), splat(kNormalTailEnd)));
  constexpr float kSlope = 1.12837917F;  // 2 / sqrt(pi)
  const FloatVec small = magnitude * polynomial(x * x, kSlope, -kSlope / 3, kSlope / 10,
                                                -kSlope / 42, kSlope / 216, -kSlope / 1320);
  return hn::CopySignToAbs(
      hn::IfThenElse(magnitude < splat(0.5F), small, hn::NegMulAdd(splat(2), tail, splat(1))), x);
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
