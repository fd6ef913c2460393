// The transforms of Winograd's 3 x 3 convolution (Lavin and Gray, 2015). A tile of m x m outputs
// becomes (m + 2)^2 independent "points", each a matrix product over the channels.
#pragma once

#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

// One tile of one image, with adjacent channels. Strides are in elements.
struct WinogradInput {
  // The (m + 2)^2 pixels, row by row. Padding points to zeros.
  const float* const* pixels;
  int64_t channels;
  // Each point has room for whole vectors.
  float* points;
  int64_t point_stride;
};

// y = clamp(bias + transformed points + addend), for the rows and columns that exist.
struct WinogradOutput {
  const float* points;
  int64_t point_stride;
  int64_t channels, rows, columns;
  // Padded to whole vectors.
  const float* bias;
  // May be null, or y itself.
  const float* addend;
  int64_t addend_row_stride, addend_pixel_stride;
  float* y;
  int64_t y_row_stride, y_pixel_stride;
  float low, high;
};

struct WinogradFamily {
  static constexpr const char* kName = "winograd";
  // m, which is 2 or 4.
  using Problem = int;
  struct Function {
    // From nine arrays of `count` weights, in whole vectors, to one for each point.
    void (*weights)(const float* taps, float* points, int64_t count);
    void (*input)(const WinogradInput&);
    void (*output)(const WinogradOutput&);
  };
};
SWATH_DECLARE_FAMILY(WinogradFamily);

}  // namespace swath::kernels
