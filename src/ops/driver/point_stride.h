// For the methods that transform tiles into points: Winograd's and the FFT.
#pragma once

#include "base/arithmetic.h"
#include "base/memory.h"

namespace swath::ops {

// A count of 32-bit words, rounded up to an odd number of cache lines, so that a tile's points fall
// in different cache sets.
inline int64_t point_stride(int64_t words) {
  constexpr int64_t kLineWords = kCacheLine / 4;
  return (ceil_div(words, kLineWords) | 1) * kLineWords;
}

}  // namespace swath::ops
