// The left operand of a product as runs of bytes, for loops that serve every type. `LevelRuns`, in
// quantized_gemm/spilled.h, is the same for 8-bit products.
#pragma once

#include "kernels/gemm/gemm.h"

namespace swath::kernels {

template <class Operand>
class FloatRuns {
 public:
  explicit FloatRuns(const GemmRows& rows) : rows_(rows) {}

  int64_t count() const { return rows_.count; }
  int64_t taps() const { return rows_.taps; }
  // Of one run.
  int64_t bytes() const { return rows_.depth * kSize; }
  const uint8_t* start(int64_t row, int64_t tap) const {
    if (rows_.table != nullptr) {
      return static_cast<const uint8_t*>(rows_.table[tap * rows_.stride + row]) +
             rows_.offset * kSize;
    }
    return static_cast<const uint8_t*>(rows_.matrix) + (row * rows_.stride + rows_.offset) * kSize;
  }
  bool is_evenly_spaced() const { return rows_.table == nullptr; }

 private:
  static constexpr int64_t kSize = sizeof(Operand);

  // A copy, which no store of a result can change.
  GemmRows rows_;
};

}  // namespace swath::kernels
