// Winograd's transforms in two dimensions, from those in one. For `*_simd.cc` files.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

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
