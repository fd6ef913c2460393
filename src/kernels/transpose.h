// Transposes float32 lanes in registers.
#pragma once

#include "kernels/opaque.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// Four elements from each of rows 0, 4, 8 ..., one row to a 128-bit block.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_quads(D d, const T* from, int64_t row_stride) {
  if constexpr (kLanesOf<D> == 4) {
    return load_floats(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_quads(half, from + kLanesOf<D> / 2 * row_stride, row_stride),
                       load_quads(half, from, row_stride));
  }
}

// Transposes the 4 x 4 elements in each 128-bit block.
template <class D>
HWY_INLINE void transpose_blocks(D d, const hn::Vec<D> (&rows)[4], hn::Vec<D> (&columns)[4]) {
  const hn::Repartition<uint64_t, D> pairs;
  const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(d, rows[0], rows[1]));
  const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(d, rows[2], rows[3]));
  const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(d, rows[0], rows[1]));
  const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(d, rows[2], rows[3]));
  columns[0] = hn::BitCast(d, hn::InterleaveLower(pairs, low01, low23));
  columns[1] = hn::BitCast(d, hn::InterleaveUpper(pairs, low01, low23));
  columns[2] = hn::BitCast(d, hn::InterleaveLower(pairs, high01, high23));
  columns[3] = hn::BitCast(d, hn::InterleaveUpper(pairs, high01, high23));
}

// Reads four columns of as many rows as `d` has lanes; `columns[j]` gets column `j`. The loads do
// the moves across blocks, which leaves only cheap shuffles within them.
template <class D, class T>
HWY_INLINE void load_four_columns(D d, const T* from, int64_t row_stride,
                                  hn::Vec<D> (&columns)[4]) {
  hn::Vec<D> rows[4];
  SWATH_UNROLL for (int i = 0; i < 4; ++i) rows[i] =
      load_quads(d, from + i * row_stride, row_stride);
  transpose_blocks(d, rows, columns);
}

// As many rows and columns as a vector has lanes. Each line's address is worked out once.
template <class From, class To>
HWY_INLINE void transpose_vectors(const From* from, int64_t from_stride, To* to,
                                  int64_t to_stride) {
  constexpr int kQuads = kLanes / 4;
  FloatVec rows[kQuads][4];
  SWATH_UNROLL for (int i = 0; i < 4; ++i) {
    SWATH_UNROLL for (int q = 0; q < kQuads; ++q) rows[q][i] =
        load_quads(kFloats, from + 4 * q, from_stride);
    if (i < 3) from = opaque(from + from_stride);
  }
  SWATH_UNROLL for (int q = 0; q < kQuads; ++q) {
    FloatVec columns[4];
    transpose_blocks(kFloats, rows[q], columns);
    SWATH_UNROLL for (int i = 0; i < 4; ++i) {
      if (q + i > 0) to = opaque(to + to_stride);
      store_floats(columns[i], kFloats, to);
    }
  }
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
