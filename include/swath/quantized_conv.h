/// @file
/// Convolution and matrix products of 8-bit tensors.
///
/// Sums are exact. `Requantization::dtype` chooses the result: uint8 or int8 levels, the int32 sums
/// themselves, or float32. Every CPU gives the same bits.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "swath/conv.h"
#include "swath/quantized.h"

namespace swath {

/// The constants of a quantized layer. An operator copies them.
struct QuantizedWeights {
  /// The quantized weights, as uint8 or int8.
  TensorView levels;
  /// The weights' scale: floats, with one element or one for each output channel. It is 1 by
  /// default.
  std::optional<TensorView> scale{};
  /// The weights' zero point: integers, with one element or one for each output channel. It is 0 by
  /// default.
  std::optional<TensorView> zero_point{};
  /// One term for each output channel: int32, in steps of the input's scale times `scale`, or
  /// floats.
  std::optional<TensorView> bias{};
};

/// A convolution of uint8 or int8 tensors. Padding stands for zero. The activation may be ReLU,
/// ReLU6 or clip. There is no `kDirect` or `kFft` method, and the others all give the same bits.
class SWATH_API QuantizedConv {
 public:
  /// Copies the weights, which are `[outputs, inputs / groups, kernel...]` in either layout.
  /// Weights that could make a sum overflow 32 bits are refused.
  QuantizedConv(const Context& context, const QuantizedWeights& weights,
                const Requantization& requantization, const ConvOptions& options = {});

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Convolves `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// NumPy's `matmul` of a uint8 or int8 `x` and constant weights. The activation may be ReLU, ReLU6
/// or clip.
class SWATH_API QuantizedMatMul {
 public:
  /// Copies the weights, whose last axis is the output channels. Weights that could make a sum
  /// overflow 32 bits are refused.
  QuantizedMatMul(const Context& context, const QuantizedWeights& weights,
                  const Requantization& requantization, const Activation& activation = {});

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Multiplies `x` by the weights, into `y`.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Runs a `QuantizedConv` once, into a new tensor. `ConvMethod::kAuto` stands for `kGemm` here.
inline Tensor quantized_conv(const Context& context, const TensorView& x,
                             const QuantizedWeights& weights, const Requantization& requantization,
                             const ConvOptions& options = {}) {
  // One call seldom repays transforming the weights.
  ConvOptions once = options;
  if (once.method == ConvMethod::kAuto) once.method = ConvMethod::kGemm;
  return evaluate(QuantizedConv(context, weights, requantization, once), x);
}

/// Runs a `QuantizedMatMul` once, into a new tensor.
inline Tensor quantized_matmul(const Context& context, const TensorView& x,
                               const QuantizedWeights& weights,
                               const Requantization& requantization,
                               const Activation& activation = {}) {
  return evaluate(QuantizedMatMul(context, weights, requantization, activation), x);
}

}  // namespace swath
