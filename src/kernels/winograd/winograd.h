// The transforms of Winograd's convolution (Lavin and Gray, 2015). Along an axis, m outputs under r
// taps become m + r - 1 independent "points", each a matrix product over the channels. A square
// window is transformed along both axes, and a window of one row or column along that alone.
#pragma once

#include <cstdint>

#include "kernels/selection.h"

namespace swath::kernels {

// One tile of one image, with adjacent channels. Strides are in elements.
struct WinogradInput {
  // As many pixels as points, row by row. Padding points to zeros.
  const float* const* pixels;
  int64_t channels;
  // Each point has room for whole vectors.
  float* points;
  int64_t point_stride, vector_stride;
};

// y = clamp(scales * transformed points + bias + addend), for the outputs that exist. Those are
// `lines` of `length` pixels: the columns of a square, or else the tile's one row or column.
struct WinogradOutput {
  const float* points;
  int64_t point_stride;
  int64_t channels, lines, length;
  // Readable to the end of the last vector. The first may be null.
  const float *scales, *bias;
  // May be null, or y itself.
  const float* addend;
  int64_t addend_line_stride, addend_pixel_stride;
  float* y;
  int64_t y_line_stride, y_pixel_stride;
  float low, high;
};

// Every point's products for one vector of output channels, from weights that still have nine taps.
// Transformed weights are four times as large, and with few tiles it takes longer to read those
// from memory than to transform them in registers each time.
struct OnTheFlyProduct {
  // [vector of channels][group of tiles][point][tile][lane], after `arrange_inputs`
  const float* inputs;
  int64_t channels, groups;
  // [channel][tap][lane]
  const float* weights;
  // [point][tile][lane]
  float* products;
  int64_t point_stride;
};

struct WinogradFamily {
  static constexpr const char* kName = "winograd";
  static constexpr int kMostPointsInARow = 8;
  struct Problem {
    bool operator==(const Problem&) const = default;

    // The outputs along an axis, which are m above.
    int tile;
    // Whether the weights are transformed during the product.
    bool on_the_fly = false;
    int taps = 3;
    bool square = true;
  };
  struct Function {
    // From an array of `count` weights for each tap, in whole vectors, to one for each point. For a
    // product on the fly, from `count` weights of each tap to as many that are ready for it.
    void (*weights)(const float* taps, float* points, int64_t count);
    void (*input)(const WinogradInput&);
    void (*output)(const WinogradOutput&);
    void (*multiply_on_the_fly)(const OnTheFlyProduct&) = nullptr;
    void (*arrange_inputs)(float* inputs, int64_t count) = nullptr;
    int tiles_per_group = 1;
  };
};
SWATH_DECLARE_FAMILY(WinogradFamily);

}  // namespace swath::kernels
