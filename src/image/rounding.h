// Rounding that stays inline. The baseline of x86 has no instruction for it, so there `std::floor`
// and `std::nearbyint` are library calls.
#pragma once

#include <cstdint>

namespace swath::image {

// `std::floor`, for values that an int64 can hold.
inline int64_t whole_below(double x) {
  const auto truncated = static_cast<int64_t>(x);
  return truncated - (x < static_cast<double>(truncated) ? 1 : 0);
}

// For magnitudes below 2^51. Ties go to even.
inline double round_small(double value) { return value + 0x1.8p52 - 0x1.8p52; }

}  // namespace swath::image
