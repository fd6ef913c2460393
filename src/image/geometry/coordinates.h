// One coordinate at a time, for the pixels that kernels do not locate.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "swath/image.h"

namespace swath::image {

// An infinite coordinate has no place in a pattern that repeats, and NaN has none at all.
inline bool has_place(double coordinate, Border border) {
  return std::isfinite(coordinate) || (border == Border::kReplicate && !std::isnan(coordinate));
}

// A nearer index that reads the same pixel, for a coordinate too large to have a fraction.
[[gnu::cold]] inline int64_t distant_index(double coordinate, int64_t length, Border border) {
  if (border == Border::kReflect || border == Border::kReflect101 || border == Border::kWrap) {
    const int64_t period = border == Border::kReflect101 ? 2 * length - 2 : 2 * length;
    return static_cast<int64_t>(std::fmod(coordinate, std::max<double>(period, 1)));
  }
  return static_cast<int64_t>(std::clamp<double>(coordinate, -4, length + 4));
}

}  // namespace swath::image
