#include "swath/conv.h"

#include "casters.h"

namespace swath::python {
namespace {

using Bias = std::optional<TensorView>;
using Function = std::optional<Activation>;

template <class Operator>
nb::class_<Operator> bind_prepared(nb::module_& module, const char* name, const char* doc) {
  return nb::class_<Operator>(module, name, doc)
      .def(
          "__call__",
          [](const Operator& op, const TensorView& x, nb::handle out) {
            return run_operator(op, out, x);
          },
          "x"_a, nb::kw_only(), "out"_a = nb::none())
      .def(
          "explain", [](const Operator& op, const TensorView& x) { return op.explain(x.info()); },
          "x"_a, "The kernel chosen for an input like `x`, and why those before it were not.");
}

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
