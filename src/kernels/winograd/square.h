// What Winograd's transforms share between floats and integers. For `*_simd.cc` files.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// Two outputs in one dimension, interpolated at 0, 1, -1 and infinity. Only the weights' transform
// has fractions, so only that depends on the type.
struct TwoOutputSums {
  static constexpr int kOutputs = 2, kPoints = 4;

  template <class Vector>
  static HWY_INLINE void input(const Vector* d, Vector* v) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  template <class Vector>
  static HWY_INLINE void output(const Vector* m, Vector* y) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

// Applies `kTransform` to the columns of `load(index)`, then to the rows, and gives each result to
// `store(row, column, vector)`.
template <int kFrom, int kTo, auto kTransform, class Load, class Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  using Vector = decltype(load(0));
  Vector halfway[kTo][kFrom];
  SWATH_UNROLL for (int column = 0; column < kFrom; ++column) {
    Vector from[kFrom];
    Vector to[kTo];
    SWATH_UNROLL for (int row = 0; row < kFrom; ++row) from[row] = load(row * kFrom + column);
    kTransform(from, to);
    SWATH_UNROLL for (int row = 0; row < kTo; ++row) halfway[row][column] = to[row];
  }
  SWATH_UNROLL for (int row = 0; row < kTo; ++row) {
    Vector to[kTo];
    kTransform(halfway[row], to);
    SWATH_UNROLL for (int column = 0; column < kTo; ++column) store(row, column, to[column]);
  }
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
