// Float32 products whose sums reach the epilogue through memory, since a matrix unit's registers or
// its order of sums are not those of a vector.
#pragma once

#include "kernels/gemm/runs.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER::gemm {

// The rows of `sums` are `kColumns` apart.
template <int kColumns, bool kHasAddend>
HWY_INLINE void finish_spilled(const GemmBlock& block, const float* sums, int64_t first_row,
                               int64_t rows) {
  static constexpr std::array<float, kColumns> kZeros{}, kOnes = [] {
    std::array<float, kColumns> ones{};
    ones.fill(1);
    return ones;
  }();
  const auto* scales = static_cast<const float*>(block.scales ? block.scales : kOnes.data());
  const auto* bias = static_cast<const float*>(block.bias ? block.bias : kZeros.data());
  const FloatVec low = splat(block.low), high = splat(block.high);
  const int64_t left = block.columns % kLanes, whole = block.columns - left;
  for (int64_t row = first_row; row < first_row + rows; ++row, sums += kColumns) {
    const auto scaled = [&](int64_t i) SWATH_INLINE_LAMBDA {
      return hn::MulAdd(hn::Load(kFloats, sums + i), hn::LoadU(kFloats, scales + i),
                        hn::LoadU(kFloats, bias + i));
    };
    const float* addend =
        kHasAddend ? static_cast<const float*>(block.addend) + row * block.addend_stride : nullptr;
    float* c = static_cast<float*>(block.c) + row * block.c_stride;
    for (int64_t i = 0; i < whole; i += kLanes) {
      const FloatVec sum = kHasAddend ? scaled(i) + hn::LoadU(kFloats, addend + i) : scaled(i);
      hn::StoreU(clamp(sum, low, high), kFloats, c + i);
    }
    if (left == 0) continue;
    const FloatVec sum =
        kHasAddend ? scaled(whole) + load_first(kFloats, addend + whole, left) : scaled(whole);
    store_first(clamp(sum, low, high), kFloats, c + whole, left);
  }
}

// A `Unit` gives the constants kRows and kColumns, and
//   sum(runs, first_row, rows, panel, width, sums)
// which multiplies up to kRows rows by a panel of up to kColumns columns. It writes the plain sums,
// in rows that are kColumns apart.
template <class Unit, class Operand>
void multiply_spilled(const GemmBlock& block) {
  HWY_ALIGN float sums[Unit::kRows * Unit::kColumns];
  const FloatRuns<Operand> runs(block.a);
  const int64_t width = (block.columns + kLanes - 1) / kLanes * kLanes;
  for (int64_t row = 0; row < runs.count(); row += Unit::kRows) {
    const int64_t rows = std::min<int64_t>(Unit::kRows, runs.count() - row);
    Unit::sum(runs, row, rows, static_cast<const uint8_t*>(block.b), width, sums);
    block.addend != nullptr ? finish_spilled<Unit::kColumns, true>(block, sums, row, rows)
                            : finish_spilled<Unit::kColumns, false>(block, sums, row, rows);
  }
}

template <class Unit, class Operand>
constexpr GemmKernel spilling_kernel(int speed, Hooks hooks = {}) {
  return {.multiply = multiply_spilled<Unit, Operand>,
          .lanes = kLanes,
          .vectors = Unit::kColumns / kLanes,
          .rows = Unit::kRows,
          .step = 1,
          .speed = speed,
          .hooks = hooks};
}

}  // namespace swath::kernels::SWATH_TIER::gemm
HWY_AFTER_NAMESPACE();
