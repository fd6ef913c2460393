// The geometry of a sliding window, resolved for one input shape.
#pragma once

#include <array>
#include <string_view>

#include "base/arithmetic.h"
#include "base/views.h"
#include "swath/window.h"

namespace swath::ops {

struct WindowAxis {
  int64_t input = 1, output = 1;
  int64_t kernel = 1, stride = 1, dilation = 1;
  int64_t pad_before = 0, pad_after = 0;

  bool operator==(const WindowAxis&) const = default;

  // From the first tap to the last, inclusive.
  int64_t extent() const { return (kernel - 1) * dilation + 1; }
  // Where an output's first tap is in the input; negative in the padding.
  int64_t start(int64_t position) const { return position * stride - pad_before; }
  // The inputs that a range of outputs reaches, padding included.
  Interval reach(Interval outputs) const {
    return {start(outputs.begin), start(outputs.end - 1) + extent()};
  }
  // The taps of one output that fall on real input.
  Interval taps_inside(int64_t position) const {
    const int64_t first =
        std::min(kernel, ceil_div(std::max<int64_t>(0, -start(position)), dilation));
    const int64_t last = ceil_div(std::max<int64_t>(0, input - start(position)), dilation);
    return {first, std::clamp(last, first, kernel)};
  }
  // The outputs for which one tap falls on real input.
  Interval outputs_inside(int64_t tap) const {
    const auto before = [&](int64_t place) {
      const int64_t distance = std::max<int64_t>(0, place - start(0) - tap * dilation);
      return std::min(output, ceil_div(distance, stride));
    };
    return {before(0), before(input)};
  }
};

// Depth, height and width. Fewer spatial axes are the last ones, after axes of length one.
using Window = std::array<WindowAxis, 3>;

// Whether each output pixel depends on the input pixel in the same place alone.
bool is_pointwise(const Window& window);

// A stretch of outputs as a window of its own, whose input starts at `first_input`.
struct CroppedAxis {
  WindowAxis axis;
  int64_t first_input;
};

inline CroppedAxis crop(const WindowAxis& whole, Interval outputs) {
  const Interval reach = whole.reach(outputs);
  const int64_t first = std::clamp<int64_t>(reach.begin, 0, whole.input);
  WindowAxis axis = whole;
  axis.input = std::clamp(reach.end, first, whole.input) - first;
  axis.output = outputs.size();
  axis.pad_before = first - reach.begin;
  return {axis, first};
}

struct WindowOptions {
  PerAxis kernel, stride, dilation;
  Padding padding;
  // Rounds the output's length up, but drops a window that would start past the input.
  bool ceil_mode = false;
};

// One value for each of `axes` spatial axes, each checked to be at least `least` and of sane size.
Dims expand_per_axis(std::string_view op, std::string_view argument, const PerAxis& values,
                     int axes, int64_t least);

// Checks that `shape` has batch, channels and one to three spatial axes, and returns it as NCHW.
Shape channels_first_shape(std::string_view op, const Shape& shape, Layout layout);

// `input` is an NCHW shape.
Window resolve_window(std::string_view op, const Shape& input, const WindowOptions& options);

// The shape of a window's output, with `rank` axes in the given layout.
Shape window_output_shape(const Window& window, int64_t batch, int64_t channels, int rank,
                          Layout layout);

// The axes as N, C and the spatial ones. The layout lives on in the strides.
template <class View>
View channels_first(const View& view, Layout layout) {
  if (layout == Layout::kNCHW) return view;
  return transposed(view, inverse_order(channels_last_order(view.rank())));
}

// Always five axes: N, C, D, H, W.
template <class View>
View as_ncdhw(const View& view, Layout layout) {
  View result = channels_first(view, layout);
  while (result.rank() < 5) result = unsqueezed(result, 2);
  return result;
}

}  // namespace swath::ops
