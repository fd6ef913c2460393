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
      "An LSTM layer whose weights, input and hidden state are uint8 or int8, and whose\n"
      "cell is int16. Below, it has I inputs, H units and P outputs, where P is H unless\n"
      "there is a projection. Gates are in ONNX's order: input, output, forget and\n"
      "candidate.")
      .def("__init__", construct_lstm, "input_weights"_a, "hidden_weights"_a, nb::kw_only(),
           "input_quantization"_a, "hidden_quantization"_a, "cell_scale"_a = 0x1p-11,
           none("cell_clip"), none("peepholes"), none("norm"), none("projection"),
           none("unprojected_quantization"), "input_forget"_a = false, none("context"),
           "`input_weights` `[4 * H, I]`, `hidden_weights` `[4 * H, P]` and `projection` [P, H]\n"
           "are each a tuple `(quantized, scale, zero_point, bias)`, whose last items may be\n"
           "left out. `peepholes` is `[3 * H]` floats, and `norm` is `[2, 4 * H]` floats: the\n"
           "scales and biases of a layer normalization of each gate. The cell has the scale\n"
           "`cell_scale` and is limited to `cell_clip`, and the projection's input has\n"
           "`unprojected_quantization`, by default the hidden state's. With `input_forget`, the\n"
           "forget gate is one minus the input gate.")
      .def(
          "__call__",
          [](const QuantizedLstm& self, const TensorView& x,
             const std::optional<TensorView>& hidden, const std::optional<TensorView>& cell) {
            const RecurrentResults results = without_gil([&] { return self(x, hidden, cell); });
            return nb::make_tuple(results.sequence, results.hidden, results.cell);
          },
          "x"_a, none("hidden"), none("cell"),
          "Runs the layer on `x` [steps, batch, I], from the states `hidden` [batch, P] and\n"
          "`cell` [batch, H], which by default stand for zero. Returns\n"
          "`(sequence, hidden, cell)`: the hidden state after each step, and the last states.");
}

}  // namespace swath::python
