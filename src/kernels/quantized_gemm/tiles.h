// The loops of every quantized product, around a `Dot` that says how one instruction set
// multiplies.
//
// A function takes its instruction set from where it is written. So a `*_simd.cc` file includes
// finish.h, sets the target, and then includes this.
#pragma once

#include "kernels/quantized_gemm/finish.h"

namespace swath::kernels::SWATH_TIER {
namespace {

// A matrix `Dot` gives the constants kForm, kRows, kVectors, kGroup, kStep and kSpeed, and
//   step(sums, rows, k, weights)   adds kStep more products to each sum of a tile
//   two_steps(the same)            if that saves loads. It moves `weights` on
//   rearrange(sums)                if `step` keeps them in an order of its own: swaps the two
//   orders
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

// A depthwise `Dot` gives kForm, kGroup, the type Weight, and step(sums, levels, weights), which
// adds kGroup taps to four vectors of sums in block order.

// For the epilogues that want the sums in plain order.
[[maybe_unused]] HWY_NOINLINE void finish_pixel(const QuantizedBlock& block,
                                                const Finisher& finisher,
                                                const int32_t* in_block_order, int64_t row) {
  HWY_ALIGN int32_t sums[kByteLanes];
  for (int i = 0; i < kByteLanes; i += 4) {
    std::memcpy(sums + plain_position(i, kLanes), in_block_order + i, 16);
  }
  finish_any_rows(block, finisher, sums, row, 1);
}

// One group of taps. kTaps is 0 for any number. With two pixels, each takes half of a vector of
// bytes.
template <class Dot, int kTaps, int kPixels>
HWY_INLINE void add_taps(IntVec (&sums)[4], const uint8_t* pixel, const uint8_t* next,
                         const int64_t* taps, const typename Dot::Weight* weights, int64_t first) {
  ByteVec levels[Dot::kGroup];
  SWATH_UNROLL
  for (int i = 0; i < Dot::kGroup; ++i) {
    if (kTaps > 0 && first + i >= kTaps) {
      levels[i] = hn::Zero(kBytes);
    } else if constexpr (kPixels == 1) {
      levels[i] = hn::LoadU(kBytes, pixel + taps[first + i]);
    } else {
      levels[i] = load_halves(pixel + taps[first + i], next + taps[first + i], kByteLanes / 2);
    }
  }
  Dot::step(sums, levels, weights + first * kByteLanes);
}

// `kPlain` is `Ending::kLevels` with no residual. Of pairs, a lone last pixel is done twice.
template <class Dot, int kTaps, int kPixels, bool kPlain = true>
HWY_NOINLINE void convolve_pixels(const QuantizedBlock& block, const Finisher& in_order) {
  Finisher finisher = in_order;
  SWATH_UNROLL
  for (int i = 0; i < kByteLanes; i += 4) {
    const int64_t from = plain_position(i, kLanes) % (kByteLanes / kPixels);
    std::memcpy(finisher.offsets + i, in_order.offsets + from, 16);
    std::memcpy(finisher.factors + i, in_order.factors + from, 16);
  }
  // Copies cannot be changed by a store of bytes, and so may stay in registers.
  constexpr int kPadded = (kTaps + Dot::kGroup - 1) / Dot::kGroup * Dot::kGroup;
  HWY_ALIGN typename Dot::Weight own_weights[std::max(kPadded, 1) * kByteLanes];
  int64_t own_taps[std::max(kTaps, 1)];
  const auto* weights = reinterpret_cast<const typename Dot::Weight*>(block.weights);
  const int64_t* taps = block.a.taps.data();
  if constexpr (kTaps > 0) {
    weights = static_cast<decltype(weights)>(std::memcpy(own_weights, weights, sizeof own_weights));
    taps = static_cast<const int64_t*>(std::memcpy(own_taps, taps, sizeof own_taps));
  }
  const QuantizedRows a = block.a;
  const int64_t columns = block.columns, stride = block.y.stride;
  uint8_t* const y = block.y.data;
  for (int64_t row = 0; row < a.count; row += kPixels) {
    const int64_t last = std::min(row + kPixels, a.count) - 1;
    const uint8_t *const pixel = a.row(row), *const next = a.row(last);
    IntVec sums[4];
    SWATH_UNROLL
    for (int v = 0; v < 4; ++v) sums[v] = finisher.offset(v);
    if constexpr (kTaps > 0) {
      SWATH_UNROLL
      for (int first = 0; first < kTaps; first += Dot::kGroup) {
        add_taps<Dot, kTaps, kPixels>(sums, pixel, next, taps, weights, first);
      }
    } else {
      for (int64_t first = 0; first < std::ssize(a.taps); first += Dot::kGroup) {
        add_taps<Dot, kTaps, kPixels>(sums, pixel, next, taps, weights, first);
      }
    }
    if constexpr (!kPlain) {
      HWY_ALIGN int32_t spilled[kByteLanes];
      SWATH_UNROLL
      for (int v = 0; v < 4; ++v) hn::Store(sums[v], kInts, spilled + v * kLanes);
      finish_pixel(block, in_order, spilled, row);
    } else if constexpr (kPixels == 1) {
      store_bytes(finisher.levels_in_block_order(sums), y + row * stride, columns);
    } else {
      store_halves(finisher.levels_in_block_order(sums), y + row * stride, y + last * stride,
                   columns);
    }
  }
}

template <class Dot>
void convolve_depthwise(const QuantizedBlock& block) {
  const Finisher finisher(block);
  if (finisher.ending != Ending::kLevels || block.y.residual != nullptr) {
    return convolve_pixels<Dot, 0, 1, false>(block, finisher);
  }
  const bool is_nine = block.a.taps.size() == 9;
  if (2 * block.columns <= kByteLanes) {
    return (is_nine ? convolve_pixels<Dot, 9, 2> : convolve_pixels<Dot, 0, 2>)(block, finisher);
  }
  (is_nine ? convolve_pixels<Dot, 9, 1> : convolve_pixels<Dot, 0, 1>)(block, finisher);
}

template <class Dot>
constexpr QuantizedKernel kDepthwiseKernel{convolve_depthwise<Dot>,
                                           Dot::kForm,
                                           kLanes,
                                           4,
                                           1,
                                           Dot::kGroup,
                                           Dot::kGroup,
                                           kLanes * 2,
                                           sizeof(typename Dot::Weight) == 2};

inline const char* needs_symmetric_weights(const WeightTraits& weights) {
  return weights.has_zero_points ? "weights without zero points" : nullptr;
}

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
