// The loops of a quantized matrix product, around a `Dot` that says how one instruction set
// multiplies.
//
// A function takes its instruction set from where it is written. So a `*_simd.cc` file includes
// finish.h, sets the target, and then includes this.
#pragma once

#include "kernels/quantized_gemm/finish.h"

namespace swath::kernels::SWATH_TIER {
namespace {

// A matrix `Dot` gives the constants kForm, kRows, kVectors, kGroup, kStep and kSpeed, and
//   step(sums, rows, k, weights)        adds kStep more products to each sum of a tile
// It may also give
//   two_steps(sums, rows, k, weights)   takes two steps with fewer loads, and moves `weights` on
//   rearrange(sums)                     swaps between plain order and the order that `step` keeps
template <class Dot, int kRows, int kVectors>
HWY_INLINE void rearrange(IntVec (&sums)[kRows][kVectors]) {
  if constexpr (requires { Dot::rearrange(sums); }) Dot::rearrange(sums);
}

// Spreads the fetching of the next panel over the steps of a block.
struct Prefetcher {
  HWY_INLINE Prefetcher(const QuantizedBlock& block, int64_t width, int tile_rows, int step_depth)
      : address(reinterpret_cast<uintptr_t>(block.weights)) {
    if (!block.prefetch) return;
    const int64_t tiles = (block.a.count + tile_rows - 1) / tile_rows;
    address += block.a.taps.size() * block.a.depth * width;
    step = std::min<int64_t>(64, (step_depth * width + tiles - 1) / tiles);
  }

  HWY_INLINE void advance(int steps = 1) {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
    address += steps * step;
  }

  // An integer, since it runs past the end of the last panel.
  uintptr_t address, step = 0;
};

template <int kRows, int kVectors>
HWY_INLINE void finish_tile(const QuantizedBlock& block, const Finisher& finisher,
                            const IntVec (&sums)[kRows][kVectors], int64_t row, int64_t rows) {
  if (finisher.ending == Ending::kLevels && rows == kRows) {
    // Narrow rows go two to a vector.
    constexpr int kTogether = kVectors <= 2 ? 2 : 1;
    static_assert(kRows % kTogether == 0 && kRows <= kMostRowsToFinish);
    HWY_ALIGN uint8_t held[kRows / kTogether][kByteLanes];
    const bool has_residual = block.y.residual != nullptr;
    const int64_t columns = block.columns;
    const int64_t stride = block.y.stride;
    uint8_t* to = block.y.data + row * stride;
    const Narrower narrow = finisher.narrow;
    SWATH_UNROLL
    for (int r = 0; r < kRows; r += kTogether) {
      FloatVec reals[4];
      SWATH_UNROLL
      for (int i = 0; i < 4; ++i) {
        const int v = i % (4 / kTogether) % kVectors;
        reals[i] = finisher.scaled(sums[r + i / (4 / kTogether)][v], v);
      }
      const ByteVec levels = narrow.from_plain_order(reals[0], reals[1], reals[2], reals[3]);
      if (has_residual) {
        hn::Store(levels, kBytes, held[r / kTogether]);
      } else if constexpr (kTogether == 2) {
        store_halves(levels, to + r * stride, to + (r + 1) * stride, columns);
      } else {
        store_bytes(levels, to + r * stride, columns);
      }
    }
    if (has_residual) add_residual<kTogether>(block, held[0], row, kRows);
  } else if (finisher.ending == Ending::kReals && rows == kRows) {
    const float* bias = block.column.real_bias;
    const int64_t stride = block.y.stride;
    uint8_t* to = block.y.data + row * stride;
    SWATH_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      // Adding -0 changes no float, where adding 0 would change -0.
      const FloatVec term = bias != nullptr ? hn::LoadU(kFloats, bias + v * kLanes) : splat(-0.0F);
      SWATH_UNROLL
      for (int r = 0; r < kRows; ++r) {
        hn::StoreU(finisher.scaled(sums[r][v], v) + term, kFloats,
                   reinterpret_cast<float*>(to + r * stride) + v * kLanes);
      }
    }
  } else {
    HWY_ALIGN int32_t spilled[kRows][kByteLanes];
    SWATH_UNROLL
    for (int r = 0; r < kRows; ++r) {
      SWATH_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        hn::Store(sums[r][v], kInts, spilled[r] + v * kLanes);
      }
    }
    finish_any_rows(block, finisher, spilled[0], row, rows);
  }
}

// A last tile that is short repeats the last row, and does not store it.
template <class Dot, int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(const QuantizedBlock& block, const Finisher& finisher, int64_t row,
                                 int64_t end, Prefetcher& shared) {
  Prefetcher prefetcher = shared;
  const int64_t depth = block.a.depth;
  for (; row < end; row += kRows) {
    const uint8_t* starts[kRows];
    IntVec sums[kRows][kVectors];
    SWATH_UNROLL
    for (int r = 0; r < kRows; ++r) {
      starts[r] = block.a.row(std::min(row + r, end - 1));
      SWATH_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = finisher.offset(v);
    }
    if (const int32_t* zero_points = block.column.zero_points; zero_points != nullptr) {
      SWATH_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const IntVec levels = hn::Set(kInts, block.a.sums[std::min(row + r, end - 1)]);
        SWATH_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = sums[r][v] - levels * hn::LoadU(kInts, zero_points + v * kLanes);
        }
      }
    }
    rearrange<Dot>(sums);
    const int8_t* weights = block.weights;
    constexpr int kStepBytes = Dot::kStep * (Dot::kForm == LevelForm::kWide ? 2 : 1);
    for (const int64_t tap : block.a.taps) {
      const int64_t stop = tap + depth * (kStepBytes / Dot::kStep);
      int64_t k = tap;
      if constexpr (requires { Dot::two_steps(sums, starts, k, weights); }) {
        for (; k < stop - kStepBytes; k += 2 * kStepBytes) {
          prefetcher.advance(2);
          Dot::two_steps(sums, starts, k, weights);
        }
      }
      for (; k < stop; k += kStepBytes) {
        prefetcher.advance();
        Dot::step(sums, starts, k, weights);
        weights += Dot::kStep * kVectors * kLanes;
      }
    }
    rearrange<Dot>(sums);
    finish_tile(block, finisher, sums, row, std::min<int64_t>(kRows, end - row));
  }
  shared = prefetcher;
}

template <class Dot, int kVectors = Dot::kVectors>
void multiply_panel(const QuantizedBlock& block) {
  if constexpr (kVectors > 1) {
    if (block.columns <= (kVectors - 1) * kLanes) return multiply_panel<Dot, kVectors - 1>(block);
  }
  const Finisher finisher(block);
  const int64_t rows = block.a.count;
  Prefetcher prefetcher(block, kVectors * kLanes, Dot::kRows, Dot::kStep);
  // Tiles of two rows take what whole tiles leave.
  const int64_t in_whole_tiles = std::min(rows, (rows + 1) / Dot::kRows * Dot::kRows);
  multiply_tiles<Dot, Dot::kRows, kVectors>(block, finisher, 0, in_whole_tiles, prefetcher);
  if (in_whole_tiles < rows) {
    multiply_tiles<Dot, 2, kVectors>(block, finisher, in_whole_tiles, rows, prefetcher);
  }
}

template <class Dot>
constexpr QuantizedKernel kMatrixKernel{multiply_panel<Dot>, Dot::kForm,  kLanes,     Dot::kVectors,
                                        Dot::kRows,          Dot::kGroup, Dot::kStep, Dot::kSpeed};

inline const char* needs_symmetric_weights(const WeightTraits& weights) {
  return weights.has_zero_points ? "weights without zero points" : nullptr;
}

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
