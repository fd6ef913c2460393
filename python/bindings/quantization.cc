#include "quantization.h"

#include <nanobind/stl/vector.h>

#include <deque>

#include "swath/quantized.h"

namespace swath::python {
namespace {

void bind_binary(nb::module_& module) {
  module.def(
      "quantized_binary",
      [](BinaryKind kind, const TensorView& a, const TensorView& b, const ScaleAndZeroPoint& of_a,
         const ScaleAndZeroPoint& of_b, const ScaleAndZeroPoint& output, std::optional<DType> dtype,
         std::optional<Activation> activation, nb::handle out, ContextArgument context) {
        const QuantizedBinary op(
            context, kind,
            {quantization_of(of_a), quantization_of(of_b), quantization_of(output), dtype,
             activation.value_or(Activation())});
        return run_operator(op, out, a, b);
      },
      "kind"_a, "a"_a, "b"_a, nb::kw_only(), "a_quantization"_a, "b_quantization"_a,
      "output_quantization"_a, "dtype"_a = nb::none(), "activation"_a = nb::none(),
      "out"_a = nb::none(), "context"_a = nb::none(),
      "Adds, subtracts or multiplies two quantized uint8 or int8 arrays, with\n"
      "broadcasting: `kind` is `add`, `sub` or `mul`. Each quantization is\n"
      "`(scale, zero_point)`, and `dtype` defaults to the type of `a`. `activation` may be\n"
      "`relu`, `relu6` or `clip`.");
}

template <class Conversion>
void bind_conversion(nb::module_& module, const char* name, const char* doc) {
  module.def(
      name,
      [](const TensorView& x, const TensorView& scale, const TensorView& zero_point, int64_t axis,
         int64_t block_size, std::optional<DType> dtype, nb::handle out, ContextArgument context) {
        return run_operator(Conversion(context, {axis, block_size, dtype}), out, x, scale,
                            zero_point);
      },
      "x"_a, "scale"_a, "zero_point"_a = 0, nb::kw_only(), "axis"_a = 1, "block_size"_a = 0,
      "dtype"_a = nb::none(), "out"_a = nb::none(), "context"_a = nb::none(), doc);
}

Tensor concatenate(const std::vector<nb::object>& arrays, int64_t axis,
                   const std::vector<ScaleAndZeroPoint>& inputs, const ScaleAndZeroPoint& output,
                   ContextArgument context) {
  std::deque<ArrayBuffer> buffers;
  std::vector<TensorView> parts;
  for (const nb::object& array : arrays) parts.push_back(buffers.emplace_back().read(array));
  std::vector<Quantization> quantizations(inputs.size());
  std::transform(inputs.begin(), inputs.end(), quantizations.begin(), quantization_of);
  return without_gil([&] {
    return quantized_concat(context, parts, axis, quantizations, quantization_of(output));
  });
}

}  // namespace

void bind_quantization(nb::module_& module) {
  bind_conversion<Quantize>(
      module, "quantize",
      "Returns `round(x / scale) + zero_point` as 8- or 16-bit integers, rounding ties to\n"
      "even and saturating. `scale` is one number, has one for each position along `axis`,\n"
      "or with a `block_size` has the shape of `x` with one position for each block along\n"
      "`axis`. `zero_point` is one number or has the shape of `scale`. `dtype` defaults to\n"
      "the type of `zero_point` if that has 8 or 16 bits, and otherwise to uint8.");
  bind_conversion<Dequantize>(
      module, "dequantize",
      "Returns `(x - zero_point) * scale`, by default as float32, from 8- or 16-bit\n"
      "integers or int32. `scale`, `zero_point`, `axis` and `block_size` are as for\n"
      "`quantize`.");
  module.def(
      "dynamic_quantize",
      [](const TensorView& x, ContextArgument context) {
        const auto [levels, chosen] = without_gil([&] { return dynamic_quantize(context, x); });
        return std::pair(levels, ScaleAndZeroPoint(chosen.scale, chosen.zero_point));
      },
      "x"_a, nb::kw_only(), "context"_a = nb::none(),
      "Quantizes `x` to uint8, with the scale and zero point that just cover zero and\n"
      "every element. Returns `(quantized, (scale, zero_point))`.");

  module.def(
      "quantized_activate",
      [](const TensorView& x, const Activation& activation, const ScaleAndZeroPoint& input,
         const ScaleAndZeroPoint& output, std::optional<DType> dtype, nb::handle out,
         ContextArgument context) {
        const QuantizedActivate op(context, activation,
                                   {quantization_of(input), quantization_of(output), dtype});
        return run_operator(op, out, x);
      },
      "x"_a, "activation"_a, nb::kw_only(), "input_quantization"_a, "output_quantization"_a,
      "dtype"_a = nb::none(), "out"_a = nb::none(), "context"_a = nb::none(),
      "Applies an activation, given as for `activate`, to a quantized uint8 or int8 array\n"
      "by table lookup. Each quantization is `(scale, zero_point)`, and `dtype` defaults\n"
      "to the type of `x`. The activation `identity` only changes the quantization.");
  bind_binary(module);
  module.def("quantized_concat", concatenate, "parts"_a, "axis"_a, nb::kw_only(),
             "input_quantizations"_a, "output_quantization"_a, "context"_a = nb::none(),
             "Concatenates quantized arrays of one 8-bit type along `axis`. `input_quantizations`\n"
             "has a `(scale, zero_point)` for each part, and all are converted to\n"
             "`output_quantization`.");
}

}  // namespace swath::python
