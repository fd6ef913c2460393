#include "swath/recurrent.h"

#include "casters.h"

namespace swath::python {
namespace {

using Optional = const std::optional<TensorView>&;

std::vector<Activation> activations_of(nb::handle list) {
  std::vector<Activation> activations;
  if (list.is_none()) return activations;
  if (!nb::isinstance<nb::list>(list) && !nb::isinstance<nb::tuple>(list)) {
    refuse_argument("recurrent: activations must be a list", list);
  }
  for (const nb::handle item : list) activations.push_back(convert<Activation>(item));
  return activations;
}

struct BoundRecurrent {
  BoundRecurrent(RecurrentKind kind, const TensorView& input_weights,
                 const TensorView& hidden_weights, Optional bias, Optional peepholes, bool reverse,
                 bool batch_first, nb::handle activations, std::optional<float> clip,
                 bool linear_before_reset, bool input_forget, ContextArgument context)
      : layer(context, kind, {input_weights, hidden_weights, bias, peepholes},
              {reverse, batch_first, activations_of(activations), clip, linear_before_reset,
               input_forget}),
        has_cell(kind == RecurrentKind::kLstm) {}

  nb::tuple operator()(const TensorView& x, Optional hidden, Optional cell,
                       Optional lengths) const {
    const Tensor sequence(layer.validate(x.info()).value());
    const Tensor last_hidden(layer.validate_state(x.info()).value());
    const auto last_cell = has_cell ? std::optional(Tensor(last_hidden.info())) : std::nullopt;
    without_gil([&] { layer.run(x, {hidden, cell, lengths}, {sequence, last_hidden, last_cell}); });
    return last_cell ? nb::make_tuple(sequence, last_hidden, *last_cell)
                     : nb::make_tuple(sequence, last_hidden);
  }

  Recurrent layer;
  bool has_cell;
};

}  // namespace

void bind_recurrent(nb::module_& module) {
  const auto none = [](const char* name) { return nb::arg(name) = nb::none(); };
  nb::class_<BoundRecurrent>(
      module, "Recurrent",
      "An RNN, GRU or LSTM layer of floats that packs its weights ahead of time. The\n"
      "equations, the shapes and the order of gates are ONNX's. Below, it has I inputs, H\n"
      "hidden units, G gates and D directions, where D is 2 for a bidirectional layer.")
      .def(nb::init<RecurrentKind, const TensorView&, const TensorView&, Optional, Optional, bool,
                    bool, nb::handle, std::optional<float>, bool, bool, ContextArgument>(),
           "kind"_a, "input_weights"_a, "hidden_weights"_a, none("bias"), nb::kw_only(),
           none("peepholes"), "reverse"_a = false, "batch_first"_a = false, none("activations"),
           none("clip"), "linear_before_reset"_a = false, "input_forget"_a = false, none("context"),
           "`kind` is `rnn`, `gru` or `lstm`. `input_weights` is `[D, G * H, I]`,\n"
           "`hidden_weights` is `[D, G * H, H]`, `bias` is `[D, 2 * G * H]`, and an LSTM's\n"
           "`peepholes` are `[D, 3 * H]`. `reverse` starts a layer with one direction at the\n"
           "last step, and `batch_first` moves the batch axis of inputs, outputs and states to\n"
           "the front. The list `activations`, `clip`, `linear_before_reset` and `input_forget`\n"
           "mean what ONNX's attributes do.")
      .def("__call__", &BoundRecurrent::operator(), "x"_a, none("hidden"), none("cell"),
           nb::kw_only(), none("lengths"),
           "Runs the layer on `x` [steps, batch, I], from the states `hidden` and `cell`\n"
           "[D, batch, H], which are zero by default. `lengths` gives each batch item's number\n"
           "of steps. Returns the hidden state after each step, [steps, D, batch, H], the last\n"
           "hidden state, and for an LSTM the last cell.");

  module.def(
      "recurrent",
      [](RecurrentKind kind, const TensorView& x, const TensorView& input_weights,
         const TensorView& hidden_weights, Optional bias, Optional hidden, Optional cell,
         Optional lengths, Optional peepholes, bool reverse, bool batch_first,
         nb::handle activations, std::optional<float> clip, bool linear_before_reset,
         bool input_forget, ContextArgument context) {
        return BoundRecurrent(kind, input_weights, hidden_weights, bias, peepholes, reverse,
                              batch_first, activations, clip, linear_before_reset, input_forget,
                              context)(x, hidden, cell, lengths);
      },
      "kind"_a, "x"_a, "input_weights"_a, "hidden_weights"_a, none("bias"), nb::kw_only(),
      none("hidden"), none("cell"), none("lengths"), none("peepholes"), "reverse"_a = false,
      "batch_first"_a = false, none("activations"), none("clip"), "linear_before_reset"_a = false,
      "input_forget"_a = false, none("context"),
      "Makes a `Recurrent` layer and calls it once, with the arguments of its constructor\n"
      "and of its call. Returns `(sequence, hidden)`, or for an LSTM\n"
      "`(sequence, hidden, cell)`.");
}

}  // namespace swath::python
