// Quantized products whose sums reach the epilogue through memory. A `Unit` is as in
// gemm/spilled.h. The epilogue is the one that all tiers share, so the bytes are too.
#pragma once

#include "kernels/quantized_gemm/finish.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {

// As `FloatRuns` in gemm/runs.h.
class LevelRuns {
 public:
  explicit LevelRuns(const QuantizedRows& rows) : rows_(rows) {}

  int64_t count() const { return rows_.count; }
  int64_t taps() const { return std::ssize(rows_.taps); }
  int64_t bytes() const { return rows_.depth; }
  const uint8_t* start(int64_t row, int64_t tap) const { return rows_.row(row) + rows_.taps[tap]; }
  bool is_evenly_spaced() const { return rows_.starts == nullptr; }

 private:
  QuantizedRows rows_;
};

// The epilogue takes four vectors of columns. This is the block for those from `first` on.
inline QuantizedBlock strip_of(QuantizedBlock block, int64_t first) {
  const auto skip = [](auto*& values, int64_t count) {
    if (values != nullptr) values += count;
  };
  block.columns = std::min<int64_t>(block.columns - first, kByteLanes);
  auto& [sums, bias, scales, real_bias, zero_points, large_bias] = block.column;
  for (auto* values : {&sums, &bias, &zero_points, &large_bias}) skip(*values, first);
  for (auto* values : {&scales, &real_bias}) skip(*values, first);
  skip(block.y.data, first * size_of(block.y.dtype));
  skip(block.y.residual, first);
  return block;
}

// The sums lack the terms that zero points and the bias add. Their rows are `stride` apart.
inline HWY_NOINLINE void finish_strip(const QuantizedBlock& strip, const int32_t* sums,
                                      int64_t stride, int64_t row, int64_t end) {
  const Finisher finisher(strip);
  const int32_t* zero_points = strip.column.zero_points;
  for (; row < end; row += kMostRowsToFinish) {
    const int64_t rows = std::min<int64_t>(kMostRowsToFinish, end - row);
    HWY_ALIGN int32_t whole[kMostRowsToFinish][kByteLanes];
    for (int64_t r = 0; r < rows; ++r, sums += stride) {
      SWATH_UNROLL for (int v = 0; v < 4; ++v) {
        IntVec sum = hn::Load(kInts, sums + v * kLanes) + finisher.offset(v);
        if (zero_points != nullptr) {
          sum -= hn::Set(kInts, strip.a.sums[row + r]) * hn::LoadU(kInts, zero_points + v * kLanes);
        }
        hn::Store(sum, kInts, whole[r] + v * kLanes);
      }
    }
    finish_rows(strip, finisher, whole[0], row, rows);
  }
}

template <class Unit>
void multiply_spilled_levels(const QuantizedBlock& block) {
  static_assert(Unit::kColumns % kByteLanes == 0);
  HWY_ALIGN int32_t sums[Unit::kRows * Unit::kColumns];
  const LevelRuns runs(block.a);
  const int64_t width = (block.columns + kLanes - 1) / kLanes * kLanes;
  for (int64_t row = 0; row < runs.count(); row += Unit::kRows) {
    const int64_t rows = std::min<int64_t>(Unit::kRows, runs.count() - row);
    Unit::sum(runs, row, rows, reinterpret_cast<const uint8_t*>(block.weights), width, sums);
    for (int64_t column = 0; column < block.columns; column += kByteLanes) {
      finish_strip(strip_of(block, column), sums + column, Unit::kColumns, row, row + rows);
    }
  }
}

template <class Unit>
constexpr QuantizedKernel spilling_level_kernel(LevelForm form, int group, int speed,
                                                Hooks hooks = {}) {
  return {.multiply = multiply_spilled_levels<Unit>,
          .form = form,
          .lanes = kLanes,
          .vectors = Unit::kColumns / kLanes,
          .rows = Unit::kRows,
          .group = group,
          .step = group,
          .speed = speed,
          .hooks = hooks};
}

}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();
