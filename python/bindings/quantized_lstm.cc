#include "swath/quantized_lstm.h"

#include "quantization.h"

namespace swath::python {
namespace {

// Holds a tuple of levels and then, as far as it goes, scale, zero point and bias.
class MatrixBuffers {
 public:
  QuantizedWeights read(nb::handle given) {
    if (!nb::isinstance<nb::tuple>(given) || nb::len(given) < 1 || nb::len(given) > 4) {
      refuse_argument("quantized_lstm: weights must be (levels, scale, zero_point, bias)", given);
    }
    const auto part = [&](size_t i) -> std::optional<TensorView> {
      if (i >= nb::len(given) || given[i].is_none()) return {};
      return buffers_[i].read(given[i]);
    };
    return {buffers_[0].read(given[0]), part(1), part(2), part(3)};
  }

 private:
  ArrayBuffer buffers_[4];
};

void construct_lstm(QuantizedLstm* self, nb::handle input_weights, nb::handle hidden_weights,
                    const ScaleAndZeroPoint& input, const ScaleAndZeroPoint& hidden,
                    float cell_scale, std::optional<float> cell_clip,
                    const std::optional<TensorView>& peepholes,
                    const std::optional<TensorView>& norm, nb::handle projection,
                    std::optional<ScaleAndZeroPoint> unprojected, bool input_forget,
                    ContextArgument context) {
  MatrixBuffers buffers[3];
  QuantizedLstmWeights weights{
      buffers[0].read(input_weights), buffers[1].read(hidden_weights), {}, peepholes, norm};
  if (!projection.is_none()) weights.projection = buffers[2].read(projection);
  QuantizedLstmOptions options{
      quantization_of(input), quantization_of(hidden), cell_scale, cell_clip, {}, input_forget};
  if (unprojected) options.unprojected = quantization_of(*unprojected);
  new (self) QuantizedLstm(context, weights, options);
}

}  // namespace

void bind_quantized_lstm(nb::module_& module) {
  const auto none = [](const char* name) { return nb::arg(name) = nb::none(); };
  nb::class_<QuantizedLstm>(
      module, "QuantizedLstm",
      "An LSTM of uint8 or int8 with an int16 cell. Each matrix is `(levels, scale, zero_point,\n"
      "bias)`, or the start of that, with a row for each output. Gates are in ONNX's order, and a\n"
      "quantization is (scale, zero_point).")
      .def("__init__", construct_lstm, "input_weights"_a, "hidden_weights"_a, nb::kw_only(),
           "input_quantization"_a, "hidden_quantization"_a, "cell_scale"_a = 0x1p-11,
           none("cell_clip"), none("peepholes"), none("norm"), none("projection"),
           none("unprojected_quantization"), "input_forget"_a = false, none("context"))
      .def(
          "__call__",
          [](const QuantizedLstm& self, const TensorView& x,
             const std::optional<TensorView>& hidden, const std::optional<TensorView>& cell) {
            const RecurrentResults results = without_gil([&] { return self(x, hidden, cell); });
            return nb::make_tuple(results.sequence, results.hidden, results.cell);
          },
          "x"_a, none("hidden"), none("cell"),
          "From [steps, batch, inputs]: the hidden state after each step, the last one, and the "
          "cell.");
}

}  // namespace swath::python
