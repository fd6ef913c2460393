// What the products of floats and of levels share. For `*_simd.cc` files.
#pragma once

#include "kernels/lane_arithmetic.h"
#include "kernels/quantize/bytes.h"
#include "kernels/small_weights/small_weights.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::strips {

inline constexpr int kVectors = 2, kWidth = kVectors * kLanes;

// The hardware's prefetcher stops at the end of each page, and is slow to start on the next.
template <int kBytes>
HWY_INLINE void fetch_ahead(const std::byte* lines) {
  constexpr uintptr_t kDistance = 4096;
  SWATH_UNROLL for (int i = 0; i < kBytes; i += 64) {
    // An integer, since it runs past the end of the last strip.
    const uintptr_t address = reinterpret_cast<uintptr_t>(lines) + kDistance + i;
    __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(*-no-int-to-ptr)
  }
}

HWY_INLINE FloatVec numbers_of(const BlockNumbers& numbers, int64_t block, int vector) {
  return hn::LoadU(kFloats, numbers.first + block * numbers.stride + vector * kLanes);
}

// Applies the epilogue to `rows` rows of sums, and stores them.
HWY_NOINLINE inline void finish(const StripProduct& given, int64_t first_row, int64_t rows,
                                const float* sums) {
  const StripProduct p = given;
  for (int64_t column = 0; column < p.columns; column += kLanes) {
    const int64_t left = p.columns - column;
    const FloatVec scale = p.scales != nullptr ? hn::LoadU(kFloats, p.scales + column) : splat(1);
    const FloatVec bias = hn::LoadU(kFloats, p.bias + column);
    for (int64_t r = 0; r < rows; ++r) {
      const int64_t at = (first_row + r) * p.c_stride + column;
      FloatVec y = hn::MulAdd(hn::Load(kFloats, sums + r * kWidth + column), scale, bias);
      if (p.addend != nullptr) {
        y = y + (left >= kLanes ? hn::LoadU(kFloats, p.addend + at)
                                : load_first(kFloats, p.addend + at, left));
      }
      y = clamp(y, splat(p.low), splat(p.high));
      left >= kLanes ? hn::StoreU(y, kFloats, p.c + at) : store_first(y, kFloats, p.c + at, left);
    }
  }
}

// Adds the products of rows from `first_row` on to `sums`, which has `kWidth` for each.
using AddTile = void(const StripProduct&, int64_t first_row, float* sums);

// A tile that is mostly empty costs more than its rows do one by one.
template <int kRows, AddTile kAddRows, AddTile kAddRow>
void multiply(const StripProduct& product) {
  HWY_ALIGN float sums[kRows * kWidth];
  for (int64_t row = 0, rows = 0; row < product.rows; row += rows) {
    const int64_t left = product.rows - row;
    rows = left > std::min(kRows / 2, 3) ? std::min<int64_t>(left, kRows) : 1;
    if (rows == 1) {
      SWATH_UNROLL for (int i = 0; i < kWidth; i += kLanes) hn::Store(splat(0), kFloats, sums + i);
      kAddRow(product, row, sums);
    } else {
      SWATH_UNROLL for (int i = 0; i < kRows * kWidth; i += kLanes) {
        hn::Store(splat(0), kFloats, sums + i);
      }
      kAddRows(product, row, sums);
    }
    finish(product, row, rows, sums);
  }
}

}  // namespace swath::kernels::SWATH_TIER::strips
HWY_AFTER_NAMESPACE();
