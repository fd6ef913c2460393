#include "ops/conv/geometry.h"

namespace swath::ops {
namespace {

Dims kernel_of(const Shape& weights) { return Dims(std::span(weights.begin() + 2, weights.end())); }

Shape check_input(std::string_view op, const Shape& x, const Shape& weights, int64_t channels,
                  const ConvOptions& options) {
  const Shape input = channels_first_shape(op, x, options.layout);
  require(input.rank() == weights.rank(), op, ": x has the shape ", x, " and the weights ", weights,
          "; they need the same number of axes");
  require(input[1] == channels, op, ": x has the shape ", x, ", with ", input[1], " channels in ",
          options.layout, "; the weights ", weights, " with groups=", options.groups, " need ",
          channels);
  return input;
}

}  // namespace

void check_empty_weights(std::string_view op, const Shape& weights) {
  constexpr int64_t kLargestExtent = 1 << 20;
  if (TensorInfo{DType::kUInt8, weights}.elements() > 0) return;
  int64_t extent = 1;
  for (const int64_t length : weights) extent *= std::max<int64_t>(length, 1);
  require(extent <= kLargestExtent, op, ": the weights ", weights,
          " are empty, and their other axes multiply to past the limit of ", kLargestExtent);
}

void check_filter(std::string_view op, const Shape& weights, const ConvOptions& options) {
  require(weights.rank() >= 3 && weights.rank() <= 5, op, ": the weights have the shape ", weights,
          "; they need two channel axes and one to three spatial axes");
  const int axes = weights.rank() - 2;
  expand_per_axis(op, "kernel", kernel_of(weights), axes, 1);
  check_empty_weights(op, weights);
  expand_per_axis(op, "stride", options.stride, axes, 1);
  expand_per_axis(op, "dilation", options.dilation, axes, 1);
  require(options.groups >= 1 && weights[0] % options.groups == 0, op, ": groups is ",
          options.groups, "; it must divide the first axis of the weights ", weights);
}

ConvGeometry resolve_conv(std::string_view op, const Shape& x, const Shape& weights,
                          const ConvOptions& options) {
  const Shape input = check_input(op, x, weights, checked_mul(weights[1], options.groups), options);
  const Window window = resolve_window(
      op, input, {kernel_of(weights), options.stride, options.dilation, options.padding});
  return {window, window_output_shape(window, input[0], weights[0], x.rank(), options.layout)};
}

ConvGeometry resolve_transposed_conv(std::string_view op, const Shape& x, const Shape& weights,
                                     const ConvOptions& options, const PerAxis& output_padding,
                                     const Dims& size) {
  const Shape input = check_input(op, x, weights, weights[0], options);
  const int axes = input.rank() - 2;
  const Dims before = expand_per_axis(op, "padding", options.padding.before, axes, 0);
  const Dims after = expand_per_axis(op, "padding", options.padding.after, axes, 0);
  const Dims extra = expand_per_axis(op, "output_padding", output_padding, axes, 0);
  const Dims wanted = size.rank() > 0 ? expand_per_axis(op, "output_shape", size, axes, 0) : size;
  const PaddingMode mode = options.padding.mode;

  Window window = kernel_window(weights, options);
  for (int i = 0; i < axes; ++i) {
    WindowAxis& axis = window[3 - axes + i];
    axis.input = input[2 + i];
    const int64_t stretched = checked_mul(axis.input, axis.stride);
    const int64_t full = checked_add(stretched - axis.stride, axis.extent() + extra[i]);
    if (wanted.rank() > 0 || mode != PaddingMode::kValid) {
      axis.output = wanted.rank() > 0 ? wanted[i] : stretched;
      // An output that is too long is made up at its end.
      const int64_t cut = std::max<int64_t>(0, full - axis.output);
      axis.pad_before = mode == PaddingMode::kSameUpper ? cut / 2 : cut - cut / 2;
    } else {
      axis.pad_before = before[i];
      axis.output = axis.input == 0 ? 0 : full - before[i] - after[i];
      require(axis.output > 0 || axis.input == 0, op, ": the padding on spatial axis ", i, " is ",
              before[i] + after[i], ", and leaves nothing of ", full, " outputs");
    }
    axis.pad_after = full - axis.output - axis.pad_before;
  }
  const int64_t channels = weights[1] * options.groups;
  return {window, window_output_shape(window, input[0], channels, x.rank(), options.layout)};
}

bool suits_winograd(const Window& window, int64_t groups) {
  const auto plain = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return groups == 1 && window[0].kernel == 1 && plain(window[1]) && plain(window[2]);
}

bool suits_fft(const Window& window, int64_t groups) {
  constexpr int64_t kLargestArea = 1 << 16;
  return groups == 1 && window[0].kernel == 1 && window[1].stride == 1 && window[2].stride == 1 &&
         window[1].extent() <= kLargestArea / window[2].extent();
}

void check_method(std::string_view op, const Shape& weights, const ConvOptions& options) {
  if (options.method == ConvMethod::kFft) {
    return require(suits_fft(kernel_window(weights, options), options.groups), op,
                   ": method is fft, which needs a kernel over one or two axes that spans at most "
                   "65536 places, without stride or groups");
  }
  require(options.method < ConvMethod::kWinograd4 ||
              suits_winograd(kernel_window(weights, options), options.groups),
          op, ": method is ", options.method,
          ", which needs a 3 x 3 kernel without stride, dilation or groups");
}

Window kernel_window(const Shape& weights, const ConvOptions& options) {
  const int axes = weights.rank() - 2;
  const auto along = [](const PerAxis& option, int i) {
    return option.values[option.values.rank() == 1 ? 0 : i];
  };
  Window window;
  for (int i = 0; i < axes; ++i) {
    window[3 - axes + i] = {.kernel = weights[2 + i],
                            .stride = along(options.stride, i),
                            .dilation = along(options.dilation, i)};
  }
  return window;
}

}  // namespace swath::ops
