// The loops of a quantized depthwise convolution, around a `Dot` that says how one instruction set
// multiplies. Like tiles.h, it is included after the compiler's target has been set.
#pragma once

#include "kernels/quantized_gemm/finish.h"

namespace swath::kernels::SWATH_TIER {
namespace {

// A depthwise `Dot` gives kForm, kGroup, the type Weight, and step(sums, levels, weights), which
// adds kGroup taps to four vectors of sums in block order.

// For the epilogues that want the sums in plain order.
HWY_NOINLINE void finish_pixel(const QuantizedBlock& block, const Finisher& finisher,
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

// `kPlain` means `Ending::kLevels` with no residual. When pixels go in pairs, an odd last one is
// paired with itself.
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

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
