// Multiply-adds on registers and nothing else: the yardstick for every other kernel.
#pragma once

#include "kernels/selection.h"

namespace swath::kernels {

struct PeakFamily {
  static constexpr const char* kName = "peak";
  struct Problem {};
  // Returns how many multiply-adds it did, which its sums count. `unit` must be 1, and is an
  // argument so that the compiler cannot drop the multiplications.
  using Function = double (*)(int steps, float unit);
};
SWATH_DECLARE_FAMILY(PeakFamily);

}  // namespace swath::kernels
