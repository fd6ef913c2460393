// Softmax of each row, or each column, of a float32 block.
#pragma once

#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

// Strides are in elements, and `to` may be `from`. Rows and columns are not empty.
struct SoftmaxBlock {
  const float* from;
  float* to;
  int64_t rows, columns;
  int64_t from_stride, to_stride;
  // Multiplies the input first.
  float scale = 1;
};

struct SoftmaxFamily {
  static constexpr const char* kName = "softmax";

  struct Problem {
    bool log = false;
    bool each_row = true;  // or else each column
  };
  using Function = void (*)(const SoftmaxBlock&);
};
SWATH_DECLARE_FAMILY(SoftmaxFamily);

}  // namespace swath::kernels
