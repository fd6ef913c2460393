// An LSTM whose weights, input and hidden state have 8 bits, and whose cell has 16.
//
// Shapes have T steps, B batch items, I inputs, H units and P outputs, which are the units unless
// there is a projection. Gates are in ONNX's order: input, output, forget and candidate. Sums are
// exact, the gates are float32, and every CPU gives the same bits.
#pragma once

#include <memory>
#include <optional>

#include "swath/quantized_conv.h"
#include "swath/recurrent.h"

namespace swath {

/// They are copied. Each matrix has a row for each of its output channels.
struct QuantizedLstmWeights {
  /// [4 * H, I] and [4 * H, P]
  QuantizedWeights input, hidden;
  /// [P, H]
  std::optional<QuantizedWeights> projection{};
  /// [3 * H] floats, for the input, output and forget gates.
  std::optional<TensorView> peepholes{};
  /// [2, 4 * H] floats: the scales and then the biases of a layer normalization of each gate.
  std::optional<TensorView> norm{};
};

struct QuantizedLstmOptions {
  Quantization input{}, hidden{};
  /// The cell's int16 levels have no zero point.
  float cell_scale = 0x1p-11F;
  /// Limits the cell's magnitude.
  std::optional<float> cell_clip{};
  /// Of the projection's input; by default the hidden state's.
  std::optional<Quantization> unprojected{};
  /// The forget gate is one minus the input gate.
  bool input_forget = false;
};

/// From uint8 or int8 [T, B, I] to [T, B, P] of the same type.
class SWATH_API QuantizedLstm {
 public:
  QuantizedLstm(const Context& context, const QuantizedLstmWeights& weights,
                const QuantizedLstmOptions& options);

  /// Describes the sequence.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Updates the states in place: `hidden` is [B, P] of the type of `x`, and `cell` is int16 [B,
  /// H].
  void run(const TensorView& x, const MutableView& hidden, const MutableView& cell,
           const MutableView& sequence) const;
  /// Runs into new tensors. A state that is not given starts at what stands for zero.
  RecurrentResults operator()(const TensorView& x, const std::optional<TensorView>& hidden = {},
                              const std::optional<TensorView>& cell = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace swath
