#include "swath/conv.h"

#include "prepared.h"

namespace swath::python {
namespace {

using Bias = std::optional<TensorView>;
using Function = std::optional<Activation>;

}  // namespace

#define SWATH_CONV_OPTIONS                                                            \
  "dilation"_a = 1, "groups"_a = 1, "activation"_a = nb::none(), "layout"_a = "NCHW", \
  "method"_a = "auto", "context"_a = nb::none()

void bind_conv(nb::module_& module) {
  module.def(
      "conv",
      [](const TensorView& x, const TensorView& w, const Bias& bias, const PerAxis& stride,
         const Padding& padding, const PerAxis& dilation, int64_t groups, Function activation,
         Layout layout, ConvMethod method, ContextArgument context) {
        const ConvOptions options{
            stride, padding, dilation, groups, activation.value_or(Activation()), layout, method};
        return without_gil([&] { return conv(context, x, w, bias, options); });
      },
      "x"_a, "w"_a, "bias"_a = nb::none(), nb::kw_only(), "stride"_a = 1, "padding"_a = 0,
      SWATH_CONV_OPTIONS,
      "Convolves a batch of float32, float16 or bfloat16 feature maps over one to three\n"
      "spatial axes, adds `bias` and applies `activation`. `w` is\n"
      "[outputs, inputs / groups, kernel...] in either layout, and the result has the type\n"
      "and layout of `x`. `method` is `auto`, `direct`, `gemm`, `winograd4`, `winograd2`\n"
      "or `fft`. Each call packs the weights again, so use `Conv` for a layer that runs\n"
      "more than once.");
  bind_prepared<Conv>(
      module, "Conv",
      "A convolution layer that packs its weights ahead of time, and is called like a\n"
      "function.")
      .def(
          "__init__",
          [](Conv* self, const TensorView& w, const Bias& bias, const PerAxis& stride,
             const Padding& padding, const PerAxis& dilation, int64_t groups, Function activation,
             Layout layout, ConvMethod method, ContextArgument context) {
            new (self) Conv(context, w, bias,
                            {stride, padding, dilation, groups, activation.value_or(Activation()),
                             layout, method});
          },
          "w"_a, "bias"_a = nb::none(), nb::kw_only(), "stride"_a = 1, "padding"_a = 0,
          SWATH_CONV_OPTIONS,
          "Copies the weights and the bias. The arguments are those of `conv`.");

  module.def(
      "conv_transpose",
      [](const TensorView& x, const TensorView& w, const Bias& bias, const PerAxis& stride,
         const Padding& padding, const PerAxis& output_padding, const PerAxis& dilation,
         int64_t groups, Function activation, Layout layout, ConvMethod method,
         ContextArgument context) {
        const ConvTransposeOptions options{stride,   padding, output_padding,
                                           dilation, groups,  activation.value_or(Activation()),
                                           layout,   method};
        return without_gil([&] { return conv_transpose(context, x, w, bias, options); });
      },
      "x"_a, "w"_a, "bias"_a = nb::none(), nb::kw_only(), "stride"_a = 1, "padding"_a = 0,
      "output_padding"_a = 0, SWATH_CONV_OPTIONS,
      "Computes a transposed convolution over one to three spatial axes, with `w` as\n"
      "[inputs, outputs / groups, kernel...]. `padding` is cut from the output, and\n"
      "`output_padding` is added to its end. The types and the other arguments are those\n"
      "of `conv`.");
  bind_prepared<ConvTranspose>(
      module, "ConvTranspose",
      "A transposed convolution layer that packs its weights ahead of time, and is called\n"
      "like a function.")
      .def(
          "__init__",
          [](ConvTranspose* self, const TensorView& w, const Bias& bias, const PerAxis& stride,
             const Padding& padding, const PerAxis& output_padding, const PerAxis& dilation,
             int64_t groups, Function activation, Layout layout, ConvMethod method,
             ContextArgument context) {
            new (self) ConvTranspose(context, w, bias,
                                     {stride, padding, output_padding, dilation, groups,
                                      activation.value_or(Activation()), layout, method});
          },
          "w"_a, "bias"_a = nb::none(), nb::kw_only(), "stride"_a = 1, "padding"_a = 0,
          "output_padding"_a = 0, SWATH_CONV_OPTIONS,
          "Copies the weights and the bias. The arguments are those of `conv_transpose`.");
}

}  // namespace swath::python
