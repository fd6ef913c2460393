// Rows that are quantized block by block, against a strip of levels. Each run's sum is exact.
#pragma once

#include <bit>
#include <limits>

#include "kernels/small_weights/strips.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::strips {

HWY_NOINLINE inline void quantize(const float* row, int64_t depth, int64_t block, LevelRun* to,
                                  int64_t stride) {
  const hn::Rebind<int8_t, Floats> narrow;
  const int64_t run = std::min<int64_t>(block, LevelRun::kLongest);
  for (const float* end = row + depth; row < end;) {
    // As integers, magnitudes keep their order and NaN is the largest. Starting above zero keeps
    // the reciprocal finite.
    IntVec bits = hn::BitCast(kInts, splat(0x1p-100F));
    for (int64_t i = 0; i < block; i += kLanes) {
      bits = hn::Max(bits, hn::BitCast(kInts, hn::Abs(hn::LoadU(kFloats, row + i))));
    }
    const auto largest = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(kInts, bits)));
    const bool is_finite = largest <= std::numeric_limits<float>::max();
    const float scale = is_finite ? largest / 127 : std::numeric_limits<float>::quiet_NaN();
    const FloatVec factor = splat(127 / largest);
    for (const float* block_end = row + block; row < block_end; row += run, to += stride) {
      IntVec sum = hn::Zero(kInts);
      for (int64_t i = 0; i < run; i += kLanes) {
        const IntVec levels =
            is_finite ? hn::NearestInt(hn::LoadU(kFloats, row + i) * factor) : hn::Zero(kInts);
        hn::StoreU(hn::DemoteTo(narrow, levels), narrow, to->levels + i);
        sum = sum + levels;
      }
      to->scale = scale;
      to->sum_of_levels = static_cast<float>(hn::GetLane(hn::SumOfLanes(kInts, sum)));
    }
  }
}

// A `Dot` says how one instruction set multiplies bytes. It gives kBits and kRows, and
//   kLower                   how much lower than their levels it wants the weights
//   add<kQuad>(sums, w, a)   adds each lane's four weights times the first or second four of a
//   total(sum)               the sums in 32-bit lanes
template <class Dot, int kRows>
HWY_NOINLINE void add_level_rows(const StripProduct& product, int64_t first_row, float* totals) {
  constexpr int kStepBytes = kWidth * Dot::kBits;
  const Strip strip = product.strip;
  const int64_t run = std::min<int64_t>(strip.block, LevelRun::kLongest);
  const int shift = std::countr_zero(static_cast<uint64_t>(strip.block / run));
  const int64_t runs = product.depth / run, stride = product.a_stride;
  const LevelRun* a = static_cast<const LevelRun*>(product.a) +
                      first_row / Dot::kRows * Dot::kRows * runs + first_row % Dot::kRows;
  const std::byte* lines = strip.lines;
  for (int64_t index = 0; index < runs; ++index, a += stride) {
    IntVec sums[kRows][kVectors];
    SWATH_UNROLL for (auto& row : sums) row[0] = row[1] = hn::Zero(kInts);
    int64_t k = 0;
    do {
      fetch_ahead<kStepBytes>(lines);
      ByteVec quads[2][kVectors];
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        const auto* from = reinterpret_cast<const uint8_t*>(lines) + v * kByteLanes;
        if constexpr (Dot::kBits == 4) {
          quads[0][v] = hn::Load(kBytes, from) & hn::Set(kBytes, 15);
          quads[1][v] = hn::ShiftRight<4>(hn::Load(kBytes, from));
        } else {
          quads[0][v] = hn::Load(kBytes, from) ^ hn::Set(kBytes, Dot::kLower);
          quads[1][v] = hn::Load(kBytes, from + 4 * kWidth) ^ hn::Set(kBytes, Dot::kLower);
        }
      }
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
        Dot::template add<0>(sums[r], quads[0], a[r].levels + k);
      }
      SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
        Dot::template add<1>(sums[r], quads[1], a[r].levels + k);
      }
      lines += kStepBytes;
    } while ((k += kStripStep) < run);

    FloatVec zero[kVectors], scale[kVectors];
    SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
      zero[v] = numbers_of(strip.zero_points, index >> shift, v) - splat(Dot::kLower);
      scale[v] = numbers_of(strip.scales, index >> shift, v);
    }
    SWATH_UNROLL for (int r = 0; r < kRows; ++r) {
      const FloatVec sum_of_levels = splat(a[r].sum_of_levels), row_scale = splat(a[r].scale);
      SWATH_UNROLL for (int v = 0; v < kVectors; ++v) {
        const FloatVec sum =
            hn::NegMulAdd(zero[v], sum_of_levels, hn::ConvertTo(kFloats, Dot::total(sums[r][v])));
        float* total = totals + r * kWidth + v * kLanes;
        hn::Store(hn::MulAdd(sum, scale[v] * row_scale, hn::Load(kFloats, total)), kFloats, total);
      }
    }
  }
}

template <class Dot>
constexpr StripKernel kLevelKernel{
    multiply<Dot::kRows, add_level_rows<Dot, Dot::kRows>, add_level_rows<Dot, 1>>, kWidth,
    Dot::kRows, nullptr, quantize};

}  // namespace swath::kernels::SWATH_TIER::strips
HWY_AFTER_NAMESPACE();
