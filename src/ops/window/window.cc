#include "ops/window/window.h"

namespace swath::ops {
namespace {

// Keeps products of two options, and their sums with a dimension, inside 64 bits.
constexpr int64_t kLargestOption = (int64_t{1} << 31) - 1;

void pad_to_same(WindowAxis& axis, PaddingMode mode) {
  const int64_t covered = (ceil_div(axis.input, axis.stride) - 1) * axis.stride + axis.extent();
  const int64_t total = std::max<int64_t>(0, covered - axis.input);
  axis.pad_before = mode == PaddingMode::kSameUpper ? total / 2 : total - total / 2;
  axis.pad_after = total - axis.pad_before;
}

}  // namespace

bool is_pointwise(const Window& window) {
  return std::all_of(window.begin(), window.end(), [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_before == 0 &&
           axis.input == axis.output;
  });
}

Dims expand_per_axis(std::string_view op, std::string_view argument, const PerAxis& values,
                     int axes, int64_t least) {
  const Dims& given = values.values;
  require(given.rank() == 1 || given.rank() == axes, op, ": ", argument, " is ", given,
          ", but there are ", axes, " spatial axes");
  for (const int64_t value : given) {
    require(value >= least && value <= kLargestOption, op, ": ", argument, " is ", given,
            "; each must be from ", least, " to ", kLargestOption);
  }
  return given.rank() == axes ? given : Dims::filled(axes, given[0]);
}

Shape channels_first_shape(std::string_view op, const Shape& shape, Layout layout) {
  require(shape.rank() >= 3 && shape.rank() <= 5, op, ": x has the shape ", shape,
          "; it needs batch, channels and one to three spatial axes");
  require_addressable(shape);
  if (layout == Layout::kNCHW) return shape;
  return permuted(shape, inverse_order(channels_last_order(shape.rank())));
}

Window resolve_window(std::string_view op, const Shape& input, const WindowOptions& options) {
  const int axes = input.rank() - 2;
  const Dims kernel = expand_per_axis(op, "kernel", options.kernel, axes, 1);
  const Dims stride = expand_per_axis(op, "stride", options.stride, axes, 1);
  const Dims dilation = expand_per_axis(op, "dilation", options.dilation, axes, 1);
  const Dims before = expand_per_axis(op, "padding", options.padding.before, axes, 0);
  const Dims after = expand_per_axis(op, "padding", options.padding.after, axes, 0);

  Window window;
  for (int i = 0; i < axes; ++i) {
    WindowAxis& axis = window[3 - axes + i];
    axis = {input[2 + i], 0, kernel[i], stride[i], dilation[i], before[i], after[i]};
    if (options.padding.mode != PaddingMode::kValid) pad_to_same(axis, options.padding.mode);
    const int64_t padded = axis.input + axis.pad_before + axis.pad_after;
    const int64_t slack = padded - axis.extent() + (options.ceil_mode ? axis.stride - 1 : 0);
    if (axis.input == 0 && slack < 0) continue;  // nothing in, nothing out
    require(slack >= 0, op, ": the kernel is larger than the input: on spatial axis ", i,
            " it spans ", axis.extent(), " and the padded input ", padded);
    axis.output = slack / axis.stride + 1;
    if (options.ceil_mode && axis.start(axis.output - 1) >= axis.input) --axis.output;
  }
  return window;
}

Shape window_output_shape(const Window& window, int64_t batch, int64_t channels, int rank,
                          Layout layout) {
  Shape shape{batch, channels};
  for (int i = 5 - rank; i < 3; ++i) shape.push_back(window[i].output);
  require_addressable(shape);
  return layout == Layout::kNCHW ? shape : permuted(shape, channels_last_order(rank));
}

}  // namespace swath::ops
