// Convolution and matrix products of 8-bit tensors.
//
// Sums are exact. `Requantization::dtype` chooses the result: uint8 or int8 levels, the int32 sums
// themselves, or float32. Every CPU gives the same bits.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "swath/conv.h"
#include "swath/quantized.h"

namespace swath {

/// The constants of a quantized layer. An operator copies them.
struct QuantizedWeights {
  /// uint8 or int8.
  TensorView levels;
  /// A float and an integer, each with one element or one for each output channel. By default 1
  /// and 0.
  std::optional<TensorView> scale{}, zero_point{};
  /// One for each output channel: int32, in steps of the input's scale times `scale`, or a float.
  std::optional<TensorView> bias{};
};

/// The weights are [outputs, inputs / groups, kernel...] in either layout. Padding stands for zero.
/// The activation may be ReLU, ReLU6 or clip. There is no `kDirect` or `kFft` method, and the
/// others all give the same bits.
class SWATH_API QuantizedConv {
 public:
  QuantizedConv(const Context& context, const QuantizedWeights& weights,
                const Requantization& requantization, const ConvOptions& options = {});

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// NumPy's `matmul` of `x` and the weights, whose last axis is the output channels. The activation
/// may be ReLU, ReLU6 or clip.
class SWATH_API QuantizedMatMul {
 public:
  QuantizedMatMul(const Context& context, const QuantizedWeights& weights,
                  const Requantization& requantization, const Activation& activation = {});

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

inline Tensor quantized_conv(const Context& context, const TensorView& x,
                             const QuantizedWeights& weights, const Requantization& requantization,
                             const ConvOptions& options = {}) {
  // One call seldom repays transforming the weights.
  ConvOptions once = options;
  if (once.method == ConvMethod::kAuto) once.method = ConvMethod::kGemm;
  return evaluate(QuantizedConv(context, weights, requantization, once), x);
}

inline Tensor quantized_matmul(const Context& context, const TensorView& x,
                               const QuantizedWeights& weights,
                               const Requantization& requantization,
                               const Activation& activation = {}) {
  return evaluate(QuantizedMatMul(context, weights, requantization, activation), x);
}

}  // namespace swath
