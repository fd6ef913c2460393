// Winograd's transforms along one axis, for floats. For winograd_simd.cc.
//
// They interpolate at 0, at pairs of points p and -p, and at infinity, in that order. Each matrix
// follows from the list of p, and a pair shares the sums of its even and of its odd terms.
#pragma once

#include <array>
#include <numbers>

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::winograd {

// The closer the powers of p stay to one, the less they amplify rounding errors.
template <int kPoints>
constexpr auto positive_points() {
  constexpr double kRoot = std::numbers::sqrt2;
  if constexpr (kPoints == 4) return std::array{1.0};
  if constexpr (kPoints == 6) return std::array{kRoot / 2, kRoot};
  if constexpr (kPoints == 8) return std::array{1.0, 0.5, 2.0};
}

// sum + kFactor * x. Factors of either sign share a register.
template <float kFactor>
HWY_INLINE FloatVec add_multiple(FloatVec sum, FloatVec x) {
  if constexpr (kFactor == 1) return sum + x;
  if constexpr (kFactor == -1) return sum - x;
  if constexpr (kFactor < 0) return hn::NegMulAdd(x, splat(-kFactor), sum);
  return hn::MulAdd(x, splat(kFactor), sum);
}

template <int kPoints>
struct Interpolation {
  static constexpr auto kPositive = positive_points<kPoints>();
  static constexpr int kPairs = kPoints / 2 - 1;

  static constexpr double power(int pair, int exponent) {
    return exponent == 0 ? 1 : kPositive[pair] * power(pair, exponent - 1);
  }
  // Of y^exponent in the product of y - p^2 over every pair but `without`.
  static constexpr double coefficient(int exponent, int without = -1, int pair = 0) {
    if (pair == kPairs) return exponent == 0 ? 1 : 0;
    if (pair == without) return coefficient(exponent, without, pair + 1);
    return coefficient(exponent - 1, without, pair + 1) -
           power(pair, 2) * coefficient(exponent, without, pair + 1);
  }

  // The sum of coefficient(i) * d[2 i], up to the last coefficient, which is one.
  template <int kWithout, int kTerm = 0>
  static HWY_INLINE FloatVec polynomial(const FloatVec* d) {
    if constexpr (kTerm == (kWithout < 0 ? kPairs : kPairs - 1)) {
      return d[2 * kTerm];
    } else {
      return add_multiple<static_cast<float>(coefficient(kTerm, kWithout))>(
          polynomial<kWithout, kTerm + 1>(d), d[2 * kTerm]);
    }
  }

  template <int kPair = 0>
  static HWY_INLINE void input(const FloatVec* d, FloatVec* v) {
    if constexpr (kPair == kPairs) {
      v[0] = polynomial<-1>(d);
      v[kPoints - 1] = polynomial<-1>(d + 1);
    } else {
      constexpr auto kPoint = static_cast<float>(kPositive[kPair]);
      const FloatVec even = polynomial<kPair>(d + 2), odd = polynomial<kPair>(d + 1);
      v[2 * kPair + 1] = add_multiple<kPoint>(even, odd);
      v[2 * kPair + 2] = add_multiple<-kPoint>(even, odd);
      input<kPair + 1>(d, v);
    }
  }

  // sum + the sum of p^kExponent * terms[pair] over the pairs from kPair on.
  template <int kExponent, int kPair>
  static HWY_INLINE FloatVec add_powers(FloatVec sum, const FloatVec* terms) {
    if constexpr (kPair == kPairs) {
      return sum;
    } else {
      return add_powers<kExponent, kPair + 1>(
          add_multiple<static_cast<float>(power(kPair, kExponent))>(sum, terms[kPair]), terms);
    }
  }

  template <int kOutputs, int kOutput = 0>
  static HWY_INLINE void output(const FloatVec* m, FloatVec* y) {
    FloatVec terms[kPairs];
    SWATH_UNROLL for (int i = 0; i < kPairs; ++i) {
      terms[i] = kOutput % 2 == 0 ? m[2 * i + 1] + m[2 * i + 2] : m[2 * i + 1] - m[2 * i + 2];
    }
    if constexpr (kOutput == 0 || kOutput == kOutputs - 1) {
      y[kOutput] = add_powers<kOutput, 0>(m[kOutput == 0 ? 0 : kPoints - 1], terms);
    } else {
      constexpr auto kFirst = static_cast<float>(power(0, kOutput));
      y[kOutput] = add_powers<kOutput, 1>(kFirst == 1 ? terms[0] : terms[0] * splat(kFirst), terms);
    }
    if constexpr (kOutput + 1 < kOutputs) output<kOutputs, kOutput + 1>(m, y);
  }

  // What each tap adds to each point of the weights. This has all the fractions.
  template <int kTaps>
  static constexpr auto weight_factors() {
    std::array<float, kPoints * kTaps> factors{static_cast<float>(1 / coefficient(0))};
    factors.back() = 1;
    for (int pair = 0; pair < kPairs; ++pair) {
      double divisor = 0;
      for (int i = 0; i < kPairs; ++i) divisor += 2 * coefficient(i, pair) * power(pair, 2 * i + 2);
      for (int tap = 0; tap < kTaps; ++tap) {
        const auto factor = static_cast<float>(power(pair, tap) / divisor);
        factors[(2 * pair + 1) * kTaps + tap] = factor;
        factors[(2 * pair + 2) * kTaps + tap] = tap % 2 == 0 ? factor : -factor;
      }
    }
    return factors;
  }
};

}  // namespace swath::kernels::SWATH_TIER::winograd
HWY_AFTER_NAMESPACE();
