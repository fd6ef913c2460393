// Arithmetic on 3 x 3 matrices.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string_view>

#include "base/check.h"
#include "swath/remap.h"

namespace swath::image {

using Vector3 = std::array<double, 3>;

inline constexpr Matrix3x3 kIdentity{1, 0, 0, 0, 1, 0, 0, 0, 1};

inline void require_finite(std::string_view op, std::string_view argument,
                           std::span<const double> values) {
  for (const double value : values) {
    require(std::isfinite(value), op, ": ", argument, " holds ", value, "; it must be finite");
  }
}

inline Vector3 times(const Matrix3x3& m, double x, double y) {
  return {m[0] * x + m[1] * y + m[2], m[3] * x + m[4] * y + m[5], m[6] * x + m[7] * y + m[8]};
}

inline Matrix3x3 times(const Matrix3x3& a, const Matrix3x3& b) {
  Matrix3x3 product{};
  for (int i = 0; i < 9; ++i) {
    for (int k = 0; k < 3; ++k) product[i] += a[i / 3 * 3 + k] * b[k * 3 + i % 3];
  }
  return product;
}

inline Matrix3x3 inverted(std::string_view op, std::string_view argument, const Matrix3x3& m) {
  const auto at = [&](int row, int column) { return m[row % 3 * 3 + column % 3]; };
  Matrix3x3 inverse;
  for (int i = 0; i < 9; ++i) {
    const int r = i % 3, c = i / 3;
    inverse[i] = at(r + 1, c + 1) * at(r + 2, c + 2) - at(r + 1, c + 2) * at(r + 2, c + 1);
  }
  const double determinant = m[0] * inverse[0] + m[1] * inverse[3] + m[2] * inverse[6];
  for (double& value : inverse) {
    value /= determinant;
    require(std::isfinite(value), op, ": ", argument, " has no inverse; its determinant is ",
            determinant);
  }
  return inverse;
}

}  // namespace swath::image
