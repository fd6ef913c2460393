/// @file
/// Recurrent layers. Equations, shapes and the order of gates are ONNX's.
///
/// Shapes have T steps, B batch items, I inputs, H hidden units, G gates and D directions.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "swath/activation.h"
#include "swath/operator.h"

namespace swath {

/// The cell of a recurrent layer, which sets its gates and their order.
enum class RecurrentKind : uint8_t {
  kRnn,   ///< a plain RNN, with one gate
  kGru,   ///< a GRU, with update, reset and candidate gates
  kLstm,  ///< an LSTM, with input, output, forget and candidate gates
};

constexpr Names<3> names_of(RecurrentKind) { return {"kind", {"rnn", "gru", "lstm"}}; }

/// The constants of a layer with `I` inputs, `H` units and `G` gates, all of one float type. `D` is
/// 1, or 2 for a bidirectional layer, whose forward half comes first.
struct RecurrentWeights {
  /// `[D, G * H, I]`: the weights of the input.
  TensorView input;
  /// `[D, G * H, H]`: the weights of the hidden state.
  TensorView hidden;
  /// `[D, 2 * G * H]`: the biases that go with `input`, then those that go with `hidden`.
  std::optional<TensorView> bias{};
  /// `[D, 3 * H]`: the peepholes of an LSTM's input, output and forget gates.
  std::optional<TensorView> peepholes{};
};

/// Options for `Recurrent`.
struct RecurrentOptions {
  /// Makes a layer with one direction start at the last step.
  bool reverse = false;
  /// Moves the batch axis of the input, the output and the states to the front.
  bool batch_first = false;
  /// The activations, for all directions or for each in turn. By default an RNN has tanh; a GRU has
  /// sigmoid for its gates and tanh for its candidate; an LSTM has those two, and tanh for its
  /// output.
  std::vector<Activation> activations{};
  /// Limits the magnitude of each gate and candidate before its activation.
  std::optional<float> clip{};
  /// Makes a GRU apply its reset gate after the hidden weights, as PyTorch's does.
  bool linear_before_reset = false;
  /// Makes an LSTM's forget gate one minus its input gate.
  bool input_forget = false;
};

/// The states that a `Recurrent` starts from, and the length of each batch item.
struct RecurrentStart {
  /// `[D, B, H]`: the first hidden state, zeros by default.
  std::optional<TensorView> hidden{};
  /// `[D, B, H]`: the first cell state, zeros by default. Only an LSTM has one.
  std::optional<TensorView> cell{};
  /// `[B]` integers from 0 to `T`. Past its length, an item keeps its states and gives zeros.
  std::optional<TensorView> lengths{};
};

/// Where a `Recurrent` puts the results that are wanted. A last state may overwrite the one that
/// the run started from.
struct RecurrentOutputs {
  /// `[T, D, B, H]`: the hidden state after each step.
  std::optional<MutableView> sequence{};
  /// `[D, B, H]`: the last hidden state.
  std::optional<MutableView> hidden{};
  /// `[D, B, H]`: the last cell state. Only an LSTM has one.
  std::optional<MutableView> cell{};
};

/// An RNN, GRU or LSTM layer, from `[T, B, I]` to `[T, D, B, H]` in the weights' type.
class SWATH_API Recurrent {
 public:
  /// Copies the weights, and packs them once. Throws if they do not suit `kind` or the options.
  Recurrent(const Context& context, RecurrentKind kind, const RecurrentWeights& weights,
            const RecurrentOptions& options = {});

  /// Returns the type and shape of `sequence`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Returns the type and shape of the hidden state, which are also the cell's, or the reason why
  /// `x` is refused.
  Result<TensorInfo> validate_state(const TensorInfo& x) const;
  /// Runs from states of zero, and writes the hidden state after each step into `sequence`.
  void run(const TensorView& x, const MutableView& sequence) const { run(x, {}, {sequence}); }
  /// Runs from the states in `start`, and writes the results that `outputs` has views for.
  void run(const TensorView& x, const RecurrentStart& start, const RecurrentOutputs& outputs) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// The results of a recurrent layer, in new tensors.
struct RecurrentResults {
  /// The hidden state after each step.
  Tensor sequence;
  /// The last hidden state.
  Tensor hidden;
  /// The last cell state. It is empty except for an LSTM.
  Tensor cell;
};

/// Runs a `Recurrent` once, into new tensors.
inline RecurrentResults recurrent(const Context& context, RecurrentKind kind, const TensorView& x,
                                  const RecurrentWeights& weights, const RecurrentStart& start = {},
                                  const RecurrentOptions& options = {}) {
  const Recurrent op(context, kind, weights, options);
  const TensorInfo state = op.validate_state(x.info()).value();
  RecurrentResults results{Tensor(op.validate(x.info()).value()), Tensor(state), Tensor()};
  RecurrentOutputs outputs{results.sequence, results.hidden};
  if (kind == RecurrentKind::kLstm) outputs.cell = results.cell = Tensor(state);
  op.run(x, start, outputs);
  return results;
}

}  // namespace swath
