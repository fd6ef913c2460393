#include "swath/quantized_conv.h"

#include "prepared.h"
#include "quantization.h"

namespace swath::python {
namespace {

using Optional = const std::optional<TensorView>&;

// The arguments of both layers, after the weights and up to their own options.
auto layer_arguments() {
  return std::tuple("bias"_a = nb::none(), nb::kw_only(), "weight_scale"_a = nb::none(),
                    "weight_zero_point"_a = nb::none(),
                    "input_quantization"_a = nb::make_tuple(1.0, 0),
                    "output_quantization"_a = nb::make_tuple(1.0, 0), "dtype"_a = nb::none(),
                    "activation"_a = nb::none());
}

// A layer for one call is not worth preparing for long.
enum class Use : uint8_t { kOnce, kOften };

QuantizedConv make_conv(Use use, const TensorView& levels, Optional bias, Optional scale,
                        Optional zero_point, const ScaleAndZeroPoint& input,
                        const ScaleAndZeroPoint& output, std::optional<DType> dtype,
                        std::optional<Activation> activation, const PerAxis& stride,
                        const Padding& padding, const PerAxis& dilation, int64_t groups,
                        Layout layout, ContextArgument context) {
  return without_gil([&] {
    return QuantizedConv(context, {levels, scale, zero_point, bias},
                         {quantization_of(input), quantization_of(output), dtype},
                         {stride, padding, dilation, groups, activation.value_or(Activation()),
                          layout, use == Use::kOnce ? ConvMethod::kGemm : ConvMethod::kAuto});
  });
}

QuantizedMatMul make_matmul(Use, const TensorView& levels, Optional bias, Optional scale,
                            Optional zero_point, const ScaleAndZeroPoint& input,
                            const ScaleAndZeroPoint& output, std::optional<DType> dtype,
                            std::optional<Activation> activation, ContextArgument context) {
  return without_gil([&] {
    return QuantizedMatMul(context, {levels, scale, zero_point, bias},
                           {quantization_of(input), quantization_of(output), dtype},
                           activation.value_or(Activation()));
  });
}

// Binds a class and its one-call function, which take the same arguments as `make`.
template <class Layer, class... Parameters, class Options>
void bind_layer(nb::module_& module, const char* class_name, const char* function_name,
                Layer (*make)(Use, Parameters...), const Options& options, const char* class_doc,
                const char* function_doc) {
  const auto bind = [&](const auto&... arguments) {
    bind_prepared<Layer>(module, class_name, class_doc)
        .def(
            "__init__",
            [make](Layer* self, Parameters... parameters) {
              new (self) Layer(make(Use::kOften, parameters...));
            },
            "w"_a, arguments..., "context"_a = nb::none(),
            "Copies the weights, their scale and zero point, and the bias.");
    module.def(
        function_name,
        [make](const TensorView& x, Parameters... parameters, nb::handle out) {
          return run_operator(make(Use::kOnce, parameters...), out, x);
        },
        "x"_a, "w"_a, arguments..., "context"_a = nb::none(), "out"_a = nb::none(), function_doc);
  };
  std::apply(bind, std::tuple_cat(layer_arguments(), options));
}

}  // namespace

void bind_quantized_conv(nb::module_& module) {
  bind_layer(module, "QuantizedConv", "quantized_conv", make_conv,
             std::tuple("stride"_a = 1, "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1,
                        "layout"_a = "NCHW"),
             "A quantized convolution layer that packs its weights ahead of time, and is called\n"
             "like a function. The arguments are those of `quantized_conv`.",
             "Convolves a batch of quantized uint8 or int8 feature maps, with exact sums. `w` is\n"
             "uint8 or int8 [outputs, inputs / groups, kernel...], and its scale and zero point\n"
             "are one number or one for each output channel. `bias` is int32, in steps of the\n"
             "input's scale times the weights', or a float, and `activation` may be `relu`,\n"
             "`relu6` or `clip`. `dtype` defaults to the type of `x`, and may also be int32, for\n"
             "the sums themselves, or float32.");
  bind_layer(module, "QuantizedMatMul", "quantized_matmul", make_matmul, std::tuple(),
             "A quantized matrix product that packs its weights ahead of time, and is called like\n"
             "a function. The arguments are those of `quantized_matmul`.",
             "Returns `x @ w` for quantized uint8 or int8 arrays, with exact sums. The last axis\n"
             "of `w` is the output channels. The other arguments are those of `quantized_conv`.");
}

}  // namespace swath::python
