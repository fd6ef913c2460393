// The epilogue that all quantized products share: from a row of sums to a row of results.
#pragma once

#include "kernels/quantize/bytes.h"
#include "kernels/quantized_gemm/quantized_gemm.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// The two usual endings are done while the sums are in registers. `finish_any_rows` does them all.
enum class Ending : uint8_t { kLevels, kReals, kGeneral };

HWY_INLINE Ending ending_of(const QuantizedBlock& block) {
  const QuantizedColumns& column = block.column;
  if (column.large_bias != nullptr) return Ending::kGeneral;
  if (size_of(block.y.dtype) == 1 && column.real_bias == nullptr) return Ending::kLevels;
  const bool whole_vectors = block.columns % kLanes == 0;
  return block.y.dtype == DType::kFloat32 && whole_vectors ? Ending::kReals : Ending::kGeneral;
}

// The zero point and scale of the input are known only when a product runs, so each block folds
// them into its own columns' constants.
struct Finisher {
  HWY_INLINE explicit Finisher(const QuantizedBlock& block)
      : narrow(block.y.coding), ending(ending_of(block)) {
    SWATH_UNROLL
    for (int i = 0; i < kByteLanes; i += kLanes) {
      hn::Store(hn::LoadU(kInts, block.column.bias + i) -
                    hn::Set(kInts, block.a.zero_point) * hn::LoadU(kInts, block.column.sums + i),
                kInts, offsets + i);
      hn::Store(
          splat(block.a.scale) * hn::LoadU(kFloats, block.column.scales + i) / splat(block.y.scale),
          kFloats, factors + i);
    }
  }

  // What a column's sum starts from.
  HWY_INLINE IntVec offset(int vector) const { return hn::Load(kInts, offsets + vector * kLanes); }

  HWY_INLINE FloatVec scaled(IntVec sums, int vector) const {
    return hn::ConvertTo(kFloats, sums) * hn::Load(kFloats, factors + vector * kLanes);
  }

  // For a finisher whose constants have been put in that order too.
  HWY_INLINE ByteVec levels_in_block_order(const IntVec (&sums)[4]) const {
    return narrow.from_block_order(scaled(sums[0], 0), scaled(sums[1], 1), scaled(sums[2], 2),
                                   scaled(sums[3], 3));
  }

  HWY_ALIGN int32_t offsets[kByteLanes];
  HWY_ALIGN float factors[kByteLanes];
  Narrower narrow;
  Ending ending;
};

inline constexpr int kMostRowsToFinish = 6;

// Adds the residual to the product's levels, which have `kTogether` rows to a vector, and stores
// the results.
template <int kTogether = 1>
HWY_NOINLINE void add_residual(const QuantizedBlock& block, const uint8_t* levels,
                               int64_t first_row, int64_t rows) {
  const QuantizedResults y = block.y;
  const int64_t columns = block.columns;
  const Narrower narrow(y.addition.y);
  // A load waits for a partial store that it overlaps, so all the loads come first.
  ByteVec residuals[kMostRowsToFinish / kTogether];
  const uint8_t* from = y.residual + first_row * y.residual_stride;
  for (int64_t i = 0; i * kTogether < rows; ++i) {
    const uint8_t* own = from + i * kTogether * y.residual_stride;
    residuals[i] = kTogether == 1 ? load_bytes(own, columns)
                                  : load_halves(own, own + y.residual_stride, columns);
  }
  for (int64_t i = 0; i * kTogether < rows; ++i) {
    uint8_t* to = y.data + (first_row + i * kTogether) * y.stride;
    const ByteVec sums = combined<false>(hn::Load(kBytes, levels + i * kByteLanes), residuals[i],
                                         y.addition, narrow);
    kTogether == 1 ? store_bytes(sums, to, columns)
                   : store_halves(sums, to, to + y.stride, columns);
  }
}

// The general epilogue, for `rows` rows of four vectors each. Only the block's columns are read.
inline HWY_NOINLINE void finish_any_rows(const QuantizedBlock& block, const Finisher& finisher,
                                         const int32_t* sums, int64_t first_row, int64_t rows) {
  const QuantizedColumns column = block.column;
  const QuantizedResults& y = block.y;
  const int64_t columns = block.columns;
  const DType dtype = y.dtype;
  const FloatVec per_unit = splat(1 / y.scale);
  for (int64_t row = first_row; row < first_row + rows; ++row, sums += kByteLanes) {
    uint8_t* to = y.data + row * y.stride;
    FloatVec reals[4];
    SWATH_UNROLL
    for (int v = 0; v < 4; ++v) {
      const int i = v * kLanes;
      reals[v] = hn::Zero(kFloats);
      if (i >= columns) continue;
      const IntVec sum = hn::Load(kInts, sums + i);
      reals[v] = finisher.scaled(sum, v);
      if (column.large_bias != nullptr) {
        reals[v] += finisher.scaled(hn::LoadU(kInts, column.large_bias + i), v);
      }
      if (column.real_bias != nullptr) {
        reals[v] += hn::LoadU(kFloats, column.real_bias + i) * per_unit;
      }
      if (dtype == DType::kFloat32) {
        store_bytes(hn::BitCast(kBytes, reals[v]), to + 4 * i, 4 * (columns - i));
      } else if (dtype == DType::kInt32) {
        store_bytes(hn::BitCast(kBytes, sum), to + 4 * i, 4 * (columns - i));
      }
    }
    if (dtype == DType::kFloat32 || dtype == DType::kInt32) continue;
    const ByteVec levels = finisher.narrow.from_plain_order(reals[0], reals[1], reals[2], reals[3]);
    if (y.residual == nullptr) {
      store_bytes(levels, to, columns);
    } else {
      HWY_ALIGN uint8_t held[kByteLanes];
      hn::Store(levels, kBytes, held);
      add_residual(block, held, row, 1);
    }
  }
}

// The same for a few rows, with the usual ending in line. All four vectors must be initialised.
HWY_INLINE void finish_rows(const QuantizedBlock& block, const Finisher& finisher,
                            const int32_t* sums, int64_t first_row, int64_t rows) {
  if (finisher.ending != Ending::kLevels) {
    return finish_any_rows(block, finisher, sums, first_row, rows);
  }
  const Narrower narrow = finisher.narrow;
  const int64_t columns = block.columns, stride = block.y.stride;
  const bool has_residual = block.y.residual != nullptr;
  uint8_t* const to = block.y.data + first_row * stride;
  HWY_ALIGN uint8_t held[kMostRowsToFinish][kByteLanes];
  for (int64_t row = 0; row < rows; ++row, sums += kByteLanes) {
    const auto real = [&](int v) HWY_ATTR {
      return finisher.scaled(hn::Load(kInts, sums + v * kLanes), v);
    };
    const ByteVec levels = narrow.from_plain_order(real(0), real(1), real(2), real(3));
    if (has_residual) {
      hn::Store(levels, kBytes, held[row]);
    } else {
      store_bytes(levels, to + row * stride, columns);
    }
  }
  if (has_residual) add_residual(block, held[0], first_row, rows);
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
