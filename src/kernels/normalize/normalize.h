// Layer and RMS normalization of the rows of a float32 block.
#pragma once

#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

// Rows are adjacent and not empty. `to` may be `from`.
struct NormalizeBlock {
  const float* from;
  float* to;
  int64_t rows, columns;
  // One for each column.
  const float* scale;
  const float* bias;
  float epsilon;
};

struct NormalizeFamily {
  static constexpr const char* kName = "normalize";

  struct Problem {
    bool centered;  // the mean is subtracted
  };
  using Function = void (*)(const NormalizeBlock&);
};
SWATH_DECLARE_FAMILY(NormalizeFamily);

}  // namespace swath::kernels
