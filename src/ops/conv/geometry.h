// The shapes of a convolution, whatever the types of its operands.
#pragma once

#include <string_view>

#include "ops/window/window.h"
#include "swath/conv.h"

namespace swath::ops {

struct ConvGeometry {
  Window window;
  // In the caller's layout.
  Shape output;
};

// Empty weights take no bytes, so no limit on bytes bounds their other axes. Yet those size the
// tables of taps and columns.
void check_empty_weights(std::string_view op, const Shape& weights);

// Everything that can be checked without an input.
void check_filter(std::string_view op, const Shape& weights, const ConvOptions& options);

// For weights that have passed `check_filter`.
ConvGeometry resolve_conv(std::string_view op, const Shape& x, const Shape& weights,
                          const ConvOptions& options);

// The window's inputs are those of `x`, and its padding is what is cut from the output, which is
// negative where the output is longer than the kernel reaches. `size`, unless it is empty, gives
// the output's spatial shape, and the padding then only says which end gets an odd element.
ConvGeometry resolve_transposed_conv(std::string_view op, const Shape& x, const Shape& weights,
                                     const ConvOptions& options, const PerAxis& output_padding,
                                     const Dims& size);

bool suits_winograd(const Window& window, int64_t groups);
bool suits_fft(const Window& window, int64_t groups);
// Refuses a method that the options ask for, if it does not suit the weights.
void check_method(std::string_view op, const Shape& weights, const ConvOptions& options);

// The kernel, stride and dilation alone.
Window kernel_window(const Shape& weights, const ConvOptions& options);

// With six axes: groups, the two channel axes within a group, and depth, height and width.
template <class View>
View split_groups(const View& weights, int64_t groups) {
  const View spatial = as_ncdhw(weights, Layout::kNCHW);
  Shape shape = with_axis(spatial.shape(), 0, groups);
  shape[1] /= groups;
  return reframed(spatial, shape, with_axis(spatial.strides(), 0, shape[1] * spatial.strides()[0]));
}

}  // namespace swath::ops
