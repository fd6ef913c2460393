// Where a position beyond an edge reads from.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"
#include "swath/image.h"

namespace swath {

inline constexpr int64_t kNoPixel = -1;

// The index in [0, length) that stands for `index`, or `kNoPixel` beyond a constant or transparent
// border. Takes the same time however far out `index` is. `length` is at least 1.
constexpr int64_t border_index(int64_t index, int64_t length, Border border) {
  if (index >= 0 && index < length) return index;
  switch (border) {
    case Border::kReplicate:
      return index < 0 ? 0 : length - 1;
    case Border::kReflect: {
      const int64_t phase = floor_mod(index, 2 * length);
      return std::min(phase, 2 * length - 1 - phase);
    }
    case Border::kReflect101: {
      const int64_t period = std::max<int64_t>(2 * length - 2, 1);
      const int64_t phase = floor_mod(index, period);
      return std::min(phase, period - phase);
    }
    case Border::kWrap:
      return floor_mod(index, length);
    default:
      return kNoPixel;
  }
}

}  // namespace swath
