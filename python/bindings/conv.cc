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
      "Convolution over one to three spatial axes. `w` is [outputs, inputs / groups, kernel...] in "
      "either layout. `method` is 'auto', 'direct', 'gemm', 'winograd4' or 'winograd2'.");
  bind_prepared<Conv>(module, "Conv", "`conv`, with weights that are copied and packed once.")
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
          SWATH_CONV_OPTIONS);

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
      "Transposed convolution. `w` is [inputs, outputs / groups, kernel...]. `padding` is cut from "
      "the output, and `output_padding` is added to its end.");
  bind_prepared<ConvTranspose>(module, "ConvTranspose",
                               "`conv_transpose`, with weights that are copied and packed once.")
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
          "output_padding"_a = 0, SWATH_CONV_OPTIONS);
}

}  // namespace swath::python
