// Direct convolution with one channel to a lane, for depthwise layers and narrow groups.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/selection.h"
#include "swath/tensor.h"

namespace swath::kernels {

// One row of the kernel that falls on real input.
struct DepthwiseTap {
  // Offsets in elements.
  int64_t x, weights;
  // For a kernel that takes groups: which channel of its group each lane reads.
  int32_t input;
};

// One or two rows of output: y = clamp(scales * (x * weights) + bias + addend). Channels are
// adjacent everywhere, and all numbers have the problem's type.
struct DepthwiseRows {
  const void* x;
  int64_t x_pixel_stride;
  // For each row. The first's last `shared_taps` read the same inputs as the second's first ones.
  std::array<std::span<const DepthwiseTap>, 2> taps;
  int64_t count, shared_taps;
  int64_t input_width, output_width;
  int64_t kernel, stride, pad_before;

  // For each vector of channels, a vector for each weight. If the channels are not whole vectors
  // but more than one, the last vector steps back to end with them.
  const void* weights;
  int64_t weights_per_vector;
  int64_t channels, group;
  // Each is readable for a vector at least. The first may be null.
  const void *scales, *bias;

  // May be null, or y itself.
  const void* addend;
  int64_t addend_row_stride, addend_pixel_stride;
  void* y;
  int64_t y_row_stride, y_pixel_stride;
  float low, high;
};

// Gives each output channel's lane one of its group's inputs: to[p][i] = from[p][sources[i]].
struct SpreadRow {
  const float* from;
  int64_t from_pixel_stride, from_channels;
  float* to;
  int64_t pixels;
  // They never decrease. Both this and the pixels of `to` are padded to whole vectors.
  std::span<const int32_t> sources;
};

struct DepthwiseFamily {
  static constexpr const char* kName = "depthwise";
  struct Problem {
    // Float16 needs an even number of channels, and groups of one.
    DType dtype;
    // Along the width.
    int64_t kernel, stride;
    // `group` is the channels in each, if there are as many in as out, and otherwise zero.
    int64_t channels, group;
  };
  struct Function {
    void (*convolve)(const DepthwiseRows&);
    void (*spread)(const SpreadRow&);
    // The channels in a vector.
    int lanes;
    // Whether it reads grouped channels in place, without `spread`.
    bool takes_groups = false;
  };
};
SWATH_DECLARE_FAMILY(DepthwiseFamily);
#if defined(__aarch64__)
SWATH_DECLARE_ROWS(DepthwiseFamily, kNeonFp16);
SWATH_DECLARE_ROWS(DepthwiseFamily, kSve);
#endif

}  // namespace swath::kernels
