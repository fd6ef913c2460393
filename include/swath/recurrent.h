// Recurrent layers. Equations, shapes and the order of gates are ONNX's.
//
// Shapes have T steps, B batch items, I inputs, H hidden units, G gates and D directions.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "swath/activation.h"
#include "swath/operator.h"

namespace swath {

enum class RecurrentKind : uint8_t {
  kRnn,   ///< one gate
  kGru,   ///< update, reset and candidate
  kLstm,  ///< input, output, forget and candidate
};

constexpr Names<3> names_of(RecurrentKind) { return {"kind", {"rnn", "gru", "lstm"}}; }

/// All of one float type. D is 1, or 2 for a bidirectional layer, whose forward half comes first.
struct RecurrentWeights {
  /// [D, G * H, I]
  TensorView input;
  /// [D, G * H, H]
  TensorView hidden;
  /// [D, 2 * G * H]: those that go with `input`, then those that go with `hidden`.
  std::optional<TensorView> bias{};
  /// [D, 3 * H], for an LSTM's input, output and forget gates.
  std::optional<TensorView> peepholes{};
};

struct RecurrentOptions {
  /// A layer with one direction starts at the last step.
  bool reverse = false;
  /// Moves the batch axis of the input, the output and the states to the front.
  bool batch_first = false;
  /// For all directions, or for each in turn. By default an RNN has tanh; a GRU has sigmoid for its
  /// gates and tanh for its candidate; an LSTM has those two, and tanh for its output.
  std::vector<Activation> activations{};
  /// Limits the magnitude of each gate and candidate before its activation.
  std::optional<float> clip{};
  /// A GRU applies its reset gate after the hidden weights, as PyTorch's does.
  bool linear_before_reset = false;
  /// An LSTM's forget gate is one minus its input gate.
  bool input_forget = false;
};

struct RecurrentStart {
  /// [D, B, H]; zeros by default. Only an LSTM has a cell.
  std::optional<TensorView> hidden{}, cell{};
  /// [B] integers from 0 to T. Past its length, an item keeps its states and gives zeros.
  std::optional<TensorView> lengths{};
};

/// Where to put the results that are wanted. A last state may replace the start's.
struct RecurrentOutputs {
  /// The hidden state after each step.
  std::optional<MutableView> sequence{};
  std::optional<MutableView> hidden{}, cell{};
};

/// From [T, B, I] to [T, D, B, H], in the weights' type. The weights are copied and packed once.
class SWATH_API Recurrent {
 public:
  Recurrent(const Context& context, RecurrentKind kind, const RecurrentWeights& weights,
            const RecurrentOptions& options = {});

  /// Describes the sequence.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Describes the hidden state, and the cell.
  Result<TensorInfo> validate_state(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& sequence) const { run(x, {}, {sequence}); }
  void run(const TensorView& x, const RecurrentStart& start, const RecurrentOutputs& outputs) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct RecurrentResults {
  /// `cell` is empty except for an LSTM.
  Tensor sequence, hidden, cell;
};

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
