#include "swath/normalization.h"

#include "casters.h"

namespace swath::python {

using Optional = const std::optional<TensorView>&;

void bind_normalization(nb::module_& module) {
  const auto out = "out"_a = nb::none();
  const auto context = "context"_a = nb::none();
  const auto scale = "scale"_a = nb::none();
  const auto bias = "bias"_a = nb::none();

  module.def(
      "softmax",
      [](const TensorView& x, int64_t axis, float scale, bool log, nb::handle out,
         ContextArgument context) {
        return run_operator(Softmax(context, {axis, scale, log}), out, x);
      },
      "x"_a, "axis"_a = -1, nb::kw_only(), "scale"_a = 1.0, "log"_a = false, out, context,
      "Returns the softmax of `x * scale` along an axis of a float array, or with `log`\n"
      "its logarithm.");

  module.def(
      "layer_norm",
      [](const TensorView& x, Optional scale, Optional bias, int64_t axis, float epsilon, bool rms,
         nb::handle out, ContextArgument context) {
        return run_operator(LayerNorm(context, {scale, bias}, {axis, epsilon, rms}), out, x);
      },
      "x"_a, scale, bias, nb::kw_only(), "axis"_a = -1, "epsilon"_a = 1e-5, "rms"_a = false, out,
      context,
      "Returns `(x - mean) / sqrt(variance + epsilon) * scale + bias` for a float array,\n"
      "with the mean and variance taken over `axis` and all axes after it. `scale` and\n"
      "`bias` broadcast to `x`. With `rms`, no mean is subtracted, which is RMS\n"
      "normalization.");

  module.def(
      "batch_norm",
      [](const TensorView& x, const TensorView& mean, const TensorView& variance, Optional scale,
         Optional bias, float epsilon, Layout layout, nb::handle out, ContextArgument context) {
        return run_operator(BatchNorm(context, mean, variance, {scale, bias}, {epsilon, layout}),
                            out, x);
      },
      "x"_a, "mean"_a, "variance"_a, scale, bias, nb::kw_only(), "epsilon"_a = 1e-5,
      "layout"_a = "NCHW", out, context,
      "Returns `(x - mean) / sqrt(variance + epsilon) * scale + bias` for a batch of float\n"
      "feature maps. `mean`, `variance`, `scale` and `bias` have one element for each\n"
      "channel.");

  module.def(
      "group_norm",
      [](const TensorView& x, std::optional<int64_t> groups, Optional scale, Optional bias,
         float epsilon, Layout layout, nb::handle out, ContextArgument context) {
        return run_operator(GroupNorm(context, groups, {scale, bias}, {epsilon, layout}), out, x);
      },
      "x"_a, "groups"_a.none(), scale, bias, nb::kw_only(), "epsilon"_a = 1e-5, "layout"_a = "NCHW",
      out, context,
      "Normalizes each group of channels of each batch item to mean 0 and variance 1, and\n"
      "then applies a `scale` and a `bias` for each channel. With `groups=None` every\n"
      "channel is a group, which is instance normalization.");

  module.def(
      "mean_variance_norm",
      [](const TensorView& x, const Dims& axes, float epsilon, nb::handle out,
         ContextArgument context) {
        return run_operator(MeanVarianceNorm(context, axes, epsilon), out, x);
      },
      "x"_a, "axes"_a, nb::kw_only(), "epsilon"_a = 1e-9, out, context,
      "Returns `(x - mean) / (sqrt(variance) + epsilon)` for a float array, with the mean\n"
      "and variance taken over `axes`.");

  module.def(
      "lp_norm",
      [](const TensorView& x, int64_t axis, int64_t p, nb::handle out, ContextArgument context) {
        return run_operator(LpNorm(context, {axis, p}), out, x);
      },
      "x"_a, "axis"_a = -1, nb::kw_only(), "p"_a = 2, out, context,
      "Divides a float array by its norm along an axis, where `p` is 1 or 2. A line of\n"
      "zeros stays zeros.");

  module.def(
      "local_response_norm",
      [](const TensorView& x, int64_t size, float alpha, float beta, float bias, Layout layout,
         int64_t spatial_axes, nb::handle out, ContextArgument context) {
        return run_operator(
            LocalResponseNorm(context, size, {alpha, beta, bias, layout, spatial_axes}), out, x);
      },
      "x"_a, "size"_a, nb::kw_only(), "alpha"_a = 1e-4, "beta"_a = 0.75, "bias"_a = 1.0,
      "layout"_a = "NCHW", "spatial_axes"_a = 0, out, context,
      "Returns `x / (bias + alpha / size * sum)**beta` for a batch of float feature maps,\n"
      "with the sum of squares taken over `size` neighbouring channels. If `spatial_axes`\n"
      "is above 0, the sum is instead within each channel, over `size` places along that\n"
      "many of the last spatial axes. `alpha` is then divided by `size` once for each of\n"
      "those axes.");
}

}  // namespace swath::python
