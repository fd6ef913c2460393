// Checks a recurrent layer's arguments, and brings them into the form that its directions take.
#include "swath/recurrent.h"

#include "base/views.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "ops/recurrent/direction.h"

namespace swath {
namespace {

using Kind = RecurrentKind;

void require_form(Kind kind, std::string_view argument, const std::optional<TensorView>& given,
                  const TensorInfo& wanted) {
  if (!given) return;
  require(given->info() == wanted, kind, ": ", argument, " is ", given->info(), "; it must be ",
          wanted);
}

void check_weights(Kind kind, const RecurrentWeights& weights) {
  require(kind <= Kind::kLstm, "recurrent: there is no kind number ", static_cast<int>(kind));
  const auto& [dtype, shape] = weights.hidden.info();
  const int64_t gates = ops::gate_count(kind);
  require(is_float(dtype) && shape.rank() == 3 && (shape[0] == 1 || shape[0] == 2) &&
              shape[2] > 0 && shape[1] == gates * shape[2],
          kind, ": the hidden weights are ", weights.hidden.info(),
          "; they must be floats of [1 or 2, ", gates, " * units, units]");
  const TensorInfo& input = weights.input.info();
  require(input.dtype == dtype && input.shape.rank() == 3 && input.shape[0] == shape[0] &&
              input.shape[1] == shape[1],
          kind, ": the input weights are ", input, "; they must be ", dtype, "[", shape[0], ", ",
          shape[1], ", inputs]");
  require_form(kind, "bias", weights.bias, {dtype, {shape[0], 2 * shape[1]}});
  require(!weights.peepholes || kind == Kind::kLstm, kind, ": only an LSTM has peepholes");
  require_form(kind, "peepholes", weights.peepholes, {dtype, {shape[0], 3 * shape[2]}});
}

// With every direction's activations spelled out.
RecurrentOptions checked_options(Kind kind, int64_t directions, RecurrentOptions options) {
  require(!options.reverse || directions == 1, kind, ": reverse needs weights of one direction");
  require(options.clip.value_or(1) > 0, kind, ": clip is ", options.clip.value_or(1),
          "; it must be positive");
  require(!options.linear_before_reset || kind == Kind::kGru, kind,
          ": only a GRU has linear_before_reset");
  require(!options.input_forget || kind == Kind::kLstm, kind, ": only an LSTM has input_forget");
  std::vector<Activation>& functions = options.activations;
  const size_t count = ops::activation_count(kind);
  if (functions.empty()) {
    functions.resize(count, ActivationKind::kTanh);
    if (kind != Kind::kRnn) functions[0] = ActivationKind::kSigmoid;
  }
  require(functions.size() == count || functions.size() == count * directions, kind, ": there are ",
          functions.size(), " activations; a direction takes ", count);
  while (functions.size() < count * directions) {
    functions.push_back(functions[functions.size() - count]);
  }
  return options;
}

}  // namespace

struct Recurrent::State {
  TensorInfo check_sequence(const TensorInfo& x) const {
    require(x.dtype == dtype && x.shape.rank() == 3 && x.shape[2] == inputs, kind, ": x is ", x,
            "; it must be ", dtype, batch_first ? "[batch, steps, " : "[steps, batch, ", inputs,
            "]");
    Shape shape = with_axis(x.shape, batch_first ? 2 : 1, std::ssize(directions));
    shape[3] = units;
    require_addressable(x.shape);
    require_addressable(shape);
    return {dtype, shape};
  }

  TensorInfo state_of(const TensorInfo& sequence) const {
    return {dtype, without_axis(sequence.shape, batch_first ? 1 : 0)};
  }

  void check_operands(const TensorView& x, const RecurrentStart& start,
                      const RecurrentOutputs& outputs) const {
    const TensorInfo sequence = check_sequence(x.info());
    const TensorInfo state = state_of(sequence);
    const std::string_view op = to_string(kind);
    require(kind == Kind::kLstm || (!start.cell && !outputs.cell), op, ": only an LSTM has a cell");
    require_form(kind, "hidden", start.hidden, state);
    require_form(kind, "cell", start.cell, state);
    if (const auto& lengths = start.lengths) {
      const int64_t batch = x.shape()[batch_first ? 0 : 1];
      require(is_integer(lengths->dtype()) && lengths->shape() == Shape{batch}, op, ": lengths is ",
              lengths->info(), "; it must be ", batch, " integers");
    }
    if (outputs.sequence) {
      require_output(op, *outputs.sequence, sequence);
      require_apart(op, x, *outputs.sequence);
    }
    if (outputs.hidden) require_output(op, *outputs.hidden, state);
    if (outputs.cell) require_output(op, *outputs.cell, state);
    const auto overlap = [](const auto& a, const auto& b) { return a && b && may_overlap(*a, *b); };
    require(!overlap(outputs.sequence, outputs.hidden) &&
                !overlap(outputs.sequence, outputs.cell) && !overlap(outputs.hidden, outputs.cell),
            op, ": two outputs overlap in memory");
  }

  // Moves the batch axis to its place before the last.
  template <class View>
  View batch_inside(const View& view) const {
    if (!batch_first) return view;
    return transposed(view, view.rank() == 3 ? Dims{1, 0, 2} : Dims{1, 2, 0, 3});
  }

  void load_state(const std::optional<TensorView>& given, const MutableView& to) const {
    if (given) return ops::copy(context, batch_inside(*given), to);
    std::fill_n(static_cast<std::byte*>(to.data()), to.info().bytes(), std::byte{0});
  }

  void load_lengths(const std::optional<TensorView>& given, int64_t steps,
                    const MutableView& to) const {
    const std::span lengths(to.data<int64_t>(), to.elements());
    if (!given) return std::fill(lengths.begin(), lengths.end(), steps);
    ops::copy(context, *given, to);
    for (const int64_t length : lengths) {
      require(length >= 0 && length <= steps, kind, ": lengths holds ", length,
              "; each must be from 0 to ", steps);
    }
  }

  Context context;
  Kind kind;
  bool batch_first;
  DType dtype;
  int64_t inputs, units;
  std::vector<ops::RecurrentDirection> directions{};
};

Recurrent::Recurrent(const Context& context, Kind kind, const RecurrentWeights& weights,
                     const RecurrentOptions& options) {
  check_weights(kind, weights);
  const int64_t directions = weights.hidden.shape()[0];
  const RecurrentOptions complete = checked_options(kind, directions, options);
  const auto state =
      std::make_shared<State>(State{context, kind, options.batch_first, weights.hidden.dtype(),
                                    weights.input.shape()[2], weights.hidden.shape()[2]});
  for (int i = 0; i < directions; ++i) {
    state->directions.emplace_back(context, kind, weights, complete, i);
  }
  state_ = state;
}

Result<TensorInfo> Recurrent::validate(const TensorInfo& x) const {
  return attempt([&] { return state_->check_sequence(x); });
}

Result<TensorInfo> Recurrent::validate_state(const TensorInfo& x) const {
  return attempt([&] { return state_->state_of(state_->check_sequence(x)); });
}

void Recurrent::run(const TensorView& x, const RecurrentStart& start,
                    const RecurrentOutputs& outputs) const {
  const State& layer = *state_;
  const Context& context = layer.context;
  layer.check_operands(x, start, outputs);
  const DType dtype = ops::working_type(layer.dtype);
  const ops::DenseInput input(context, layer.batch_inside(x), dtype);
  const int64_t steps = input.view().shape()[0];
  const int64_t batch = input.view().shape()[1];
  const int64_t directions = std::ssize(layer.directions);
  // No memory stands behind the batch of an empty sequence, so it may be too large for a state.
  if (steps == 0 && !start.lengths && !outputs.hidden && !outputs.cell) return;

  const ops::ScratchTensor lengths({DType::kInt64, {batch}});
  const ops::ScratchTensor hidden({dtype, {directions, batch, layer.units}}), cell(hidden.info());
  layer.load_lengths(start.lengths, steps, lengths);
  layer.load_state(start.hidden, hidden);
  layer.load_state(start.cell, cell);
  std::optional<ops::DenseOutput> sequence;
  if (outputs.sequence) sequence.emplace(context, layer.batch_inside(*outputs.sequence), dtype);

  for (int64_t d = 0; d < directions && steps > 0 && batch > 0; ++d) {
    layer.directions[d].run(
        {input.view(), selected<MutableView>(hidden, 0, d), selected<MutableView>(cell, 0, d),
         lengths.data<int64_t>(),
         sequence ? std::optional(selected(sequence->view(), 1, d)) : std::nullopt});
  }
  if (sequence) sequence->finish();
  if (outputs.hidden) ops::copy(context, hidden, layer.batch_inside(*outputs.hidden));
  if (outputs.cell) ops::copy(context, cell, layer.batch_inside(*outputs.cell));
}

}  // namespace swath
