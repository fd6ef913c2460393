// Reduces each row, or each column, of a float32 block to one number.
#pragma once

#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

enum class Reducer : uint8_t { kSum, kSumAbs, kSumSquare, kMin, kMax };

struct ReduceBlock {
  const float* from;
  int64_t rows, columns;  // neither is zero
  int64_t row_stride;     // in elements
  float* to;
  // For kSum and kSumSquare, null or one number for each result, to subtract from its elements.
  const float* centers;
  // Each result is divided by this.
  float divisor;
};

struct ReduceFamily {
  static constexpr const char* kName = "reduce";

  struct Problem {
    Reducer reducer;
    bool each_row;  // or else each column
  };
  using Function = void (*)(const ReduceBlock&);
};
SWATH_DECLARE_FAMILY(ReduceFamily);

}  // namespace swath::kernels
