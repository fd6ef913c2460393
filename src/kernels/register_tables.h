// Tables of 32 floats, which AVX-512 keeps in two registers and indexes with one instruction. They
// replace most of a polynomial's terms, and so take work off the multipliers.
#pragma once

#include <array>
#include <numbers>

#include "kernels/simd.h"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

inline constexpr int kTableSize = 32;
using RegisterTable = std::array<float, kTableSize>;

// Each lane's lowest five bits are its index.
HWY_INLINE FloatVec look_up(const RegisterTable& table, FloatVec index) {
  return FloatVec{_mm512_permutex2var_ps(_mm512_loadu_ps(&table[0]), _mm512_castps_si512(index.raw),
                                         _mm512_loadu_ps(&table[kLanes]))};
}

// 2^(i / 32)
inline constexpr RegisterTable kRootsOfTwo = [] {
  RegisterTable table{};
  for (int i = 0; i < kTableSize; ++i) {
    double sum = 1;
    for (int k = 20; k > 0; --k) sum = 1 + sum * (std::numbers::ln2 * i / kTableSize) / k;
    table[i] = static_cast<float>(sum);
  }
  return table;
}();

inline constexpr float kTailPiecesPerUnit = 5.5F;

// Entry i of table k is the coefficient of x^k in a cubic for the standard normal distribution's
// upper tail, where `x * kTailPiecesPerUnit` rounds to i. The last cubic is zero.
inline constexpr std::array<RegisterTable, 4> kNormalTailCubics = [] {
  const auto tail = [](double x) {
    double integral = 0;
    double term = x;
    for (int k = 0; k < 90; ++k, term *= -x * x / (2 * k)) integral += term / (2 * k + 1);
    return 0.5 - integral * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  };
  constexpr double kChebyshevNodes[] = {-0.46194, -0.19134, 0.19134, 0.46194};
  std::array<RegisterTable, 4> tables{};
  for (int i = 0; i + 1 < kTableSize; ++i) {
    // Newton's divided differences, then multiplied out into powers of x.
    double x[4], c[4];
    for (int k = 0; k < 4; ++k) c[k] = tail(x[k] = (i + kChebyshevNodes[k]) / kTailPiecesPerUnit);
    for (int j = 1; j < 4; ++j) {
      for (int k = 3; k >= j; --k) c[k] = (c[k] - c[k - 1]) / (x[k] - x[k - j]);
    }
    for (int j = 2; j >= 0; --j) {
      for (int k = j; k < 3; ++k) c[k] -= x[j] * c[k + 1];
    }
    for (int k = 0; k < 4; ++k) tables[k][i] = static_cast<float>(c[k]);
  }
  return tables;
}();

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
#endif
