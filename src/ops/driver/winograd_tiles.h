// Sizes for the methods that transform tiles into points. A word is 32 bits.
#pragma once

#include "cpu/context_state.h"
#include "ops/driver/method.h"

namespace swath::ops {

// The quantized method's tiles: `side` x `side` outputs under 3 x 3 taps. Float tiles have more
// shapes, and are a `TileGrid` in ops/conv/winograd_method.cc.
struct WinogradTiles {
  int64_t points() const { return int64_t{side + 2} * (side + 2); }
  int64_t count(const Window& window) const {
    return ceil_div(window[1].output, side) * ceil_div(window[2].output, side);
  }
  // Every block reads all the weights, so more tiles are better until their points overflow L2.
  // `words` is what one point of one tile takes.
  Blocking blocking(const Context& context, int64_t words, int64_t units) const {
    const int64_t fitting = context.state().caches.l2 * 3 / 4 / (points() * words * 4);
    return {.row_step = side,
            .column_step = side,
            .most_pixels = std::clamp<int64_t>(fitting, 24, 64) * side * side,
            .least_rows = side,
            .most_units = units};
  }

  int side;
};

// `words`, rounded up to an odd number of cache lines, so that a tile's points fall in different
// cache sets.
inline int64_t point_stride(int64_t words) {
  constexpr int64_t kLineWords = kCacheLine / 4;
  return (ceil_div(words, kLineWords) | 1) * kLineWords;
}

}  // namespace swath::ops
