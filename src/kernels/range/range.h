// Writes a stretch of an arithmetic sequence.
#pragma once

#include <cstdint>

#include "base/arithmetic.h"
#include "kernels/selection.h"

namespace swath::kernels {

// Float types use the first pair. Integer types use the second, modulo their size.
struct Sequence {
  double start = 0, step = 0;
  uint64_t start_bits = 0, step_bits = 0;
};

struct RangeFamily {
  static constexpr const char* kName = "range";
  using Problem = DType;
  // `to` is where element 0 would go.
  using Function = void (*)(const Sequence&, Interval elements, void* to);
};
SWATH_DECLARE_FAMILY(RangeFamily);

}  // namespace swath::kernels
