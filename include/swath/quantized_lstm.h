/// @file
/// An LSTM whose weights, input and hidden state have 8 bits, and whose cell has 16.
///
/// Shapes have T steps, B batch items, I inputs, H units and P outputs, which are the units unless
/// there is a projection. Gates are in ONNX's order: input, output, forget and candidate. Sums are
/// exact, the gates are float32, and every CPU gives the same bits.
#pragma once

#include <memory>
#include <optional>

#include "swath/quantized_conv.h"
#include "swath/recurrent.h"

namespace swath {

/// The constants of a `QuantizedLstm`, which copies them. It has `I` inputs, `H` units and `P`
/// outputs. Each matrix has a row for each of its output channels.
struct QuantizedLstmWeights {
  /// `[4 * H, I]`: the weights of the input.
  QuantizedWeights input;
  /// `[4 * H, P]`: the weights of the hidden state.
  QuantizedWeights hidden;
  /// `[P, H]`: the weights that project the units to the hidden state. Without them `P` is `H`.
  std::optional<QuantizedWeights> projection{};
  /// `[3 * H]` floats: the peepholes of the input, output and forget gates.
  std::optional<TensorView> peepholes{};
  /// `[2, 4 * H]` floats: the scales and then the biases of a layer normalization of each gate.
  std::optional<TensorView> norm{};
};

/// Options for `QuantizedLstm`.
struct QuantizedLstmOptions {
  /// The quantization of `x`.
  Quantization input{};
  /// The quantization of the hidden state, and of the sequence.
  Quantization hidden{};
  /// The scale of the cell's int16 values, which have no zero point.
  float cell_scale = 0x1p-11F;
  /// A limit on the cell's magnitude.
  std::optional<float> cell_clip{};
  /// The quantization of the projection's input, by default the hidden state's.
  std::optional<Quantization> unprojected{};
  /// Makes the forget gate one minus the input gate.
  bool input_forget = false;
};

/// A quantized LSTM with one direction, from uint8 or int8 `[T, B, I]` to `[T, B, P]` of the same
/// type.
class SWATH_API QuantizedLstm {
 public:
  /// Copies the weights. Throws if their shapes do not agree.
  QuantizedLstm(const Context& context, const QuantizedLstmWeights& weights,
                const QuantizedLstmOptions& options);

  /// Returns the type and shape of `sequence`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Writes the hidden state after each step into `sequence`, and updates the states in place.
  /// `hidden` is `[B, P]` of the type of `x`, and `cell` is int16 `[B, H]`.
  void run(const TensorView& x, const MutableView& hidden, const MutableView& cell,
           const MutableView& sequence) const;
  /// Runs into new tensors. A state that is not given starts at the value that stands for zero.
  RecurrentResults operator()(const TensorView& x, const std::optional<TensorView>& hidden = {},
                              const std::optional<TensorView>& cell = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace swath
