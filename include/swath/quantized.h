/// @file
/// Conversion to and from quantized tensors, and element-wise operators on them.
///
/// `real = scale * (q - zero_point)`. Ties round to even, and results saturate. The same input
/// bytes give the same output bytes on every CPU.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "swath/activation.h"
#include "swath/elementwise.h"
#include "swath/quantization.h"

namespace swath {

/// Options for `Quantize` and `Dequantize`. Their scale has one element, or one for each position
/// of `axis`, or with a `block_size` the shape of `x` with one position for each block along
/// `axis`. Their zero point has one element, or the scale's shape.
struct QuantizeOptions {
  /// The axis along which the scale varies, if it has more than one element.
  int64_t axis = 1;
  /// How many positions along `axis` share a scale, or 0 for no blocks.
  int64_t block_size = 0;
  /// The output's type. By default `Quantize` gives the zero point's type if that has 8 or 16 bits,
  /// and otherwise uint8. `Dequantize` gives float32 by default.
  std::optional<DType> dtype{};
};

/// Computes `round(x / scale) + zero_point` as 8- or 16-bit integers. NaN becomes the zero point.
class SWATH_API Quantize {
 public:
  /// Makes the operator. The scale and the zero point are given to each run.
  explicit Quantize(Context context, const QuantizeOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& scale,
                              const TensorInfo& zero_point) const;
  /// Quantizes `x`, which holds floats or int32, into `y`.
  void run(const TensorView& x, const TensorView& scale, const TensorView& zero_point,
           const MutableView& y) const;

 private:
  Context context_;
  QuantizeOptions options_;
};

/// Computes `(x - zero_point) * scale` as floats, from 8- or 16-bit integers or int32.
class SWATH_API Dequantize {
 public:
  /// Makes the operator. The scale and the zero point are given to each run.
  explicit Dequantize(Context context, const QuantizeOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& scale,
                              const TensorInfo& zero_point) const;
  /// Dequantizes `x` into `y`.
  void run(const TensorView& x, const TensorView& scale, const TensorView& zero_point,
           const MutableView& y) const;

 private:
  Context context_;
  QuantizeOptions options_;
};

/// Quantizes floats to uint8, with the scale and zero point that just cover zero and every element.
class SWATH_API DynamicQuantize {
 public:
  /// Makes the operator, which has no options.
  explicit DynamicQuantize(Context context) : context_(std::move(context)) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Quantizes `x` into `y`, and returns the quantization that it chose.
  Quantization run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
};

/// How an operator's uint8 or int8 input and its output stand for real numbers.
struct Requantization {
  /// The input's quantization.
  Quantization input{};
  /// The quantization of a uint8 or int8 output.
  Quantization output{};
  /// The output's type, by default the input's.
  std::optional<DType> dtype{};
};

/// Applies an activation to uint8 or int8 elements, by table. The identity only changes the
/// quantization.
class SWATH_API QuantizedActivate {
 public:
  /// Builds the table for one activation and one pair of quantizations.
  QuantizedActivate(Context context, const Activation& activation,
                    const Requantization& requantization);

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Applies the activation to `x`, into `y`, which may be `x` itself.
  void run(const TensorView& x, const MutableView& y) const;
  /// Names the kernel chosen for `x`, and why those before it were not.
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  Requantization requantization_;
  /// Steps from the output's zero point, for each input from -128 to 255.
  std::array<int16_t, 384> steps_{};
};

/// Options for `QuantizedBinary`.
struct QuantizedBinaryOptions {
  /// The first operand's quantization.
  Quantization a{};
  /// The second operand's quantization.
  Quantization b{};
  /// The output's quantization.
  Quantization output{};
  /// The output's type, by default that of the first operand.
  std::optional<DType> dtype{};
  /// The function that is applied last: none, ReLU, ReLU6 or clip.
  Activation activation{};
};

/// Adds, subtracts or multiplies uint8 or int8 tensors, with broadcasting.
class SWATH_API QuantizedBinary {
 public:
  /// Makes the operator. `kind` must be `kAdd`, `kSub` or `kMul`.
  QuantizedBinary(Context context, BinaryKind kind, const QuantizedBinaryOptions& options)
      : context_(std::move(context)), kind_(kind), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(const TensorInfo& a, const TensorInfo& b) const;
  /// Combines `a` and `b` into `y`, which may be one of them.
  void run(const TensorView& a, const TensorView& b, const MutableView& y) const;
  /// Names the kernel chosen for `a` and `b`, and why those before it were not.
  std::string explain(const TensorInfo& a, const TensorInfo& b) const;

 private:
  Context context_;
  BinaryKind kind_;
  QuantizedBinaryOptions options_;
};

/// Joins tensors of one 8-bit type, each with a quantization of its own.
class SWATH_API QuantizedConcat {
 public:
  /// Makes the operator that joins along `axis`. `parts` has each input's quantization, and is not
  /// needed afterwards.
  QuantizedConcat(const Context& context, int64_t axis, std::span<const Quantization> parts,
                  const Quantization& output);

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(std::span<const TensorInfo> parts) const;
  /// Converts each of `parts` to the output's quantization, and joins them in `y`.
  void run(std::span<const TensorView> parts, const MutableView& y) const;

 private:
  int64_t axis_;
  std::vector<QuantizedActivate> conversions_;
};

/// Runs a `Quantize` once, into a new tensor.
inline Tensor quantize(const Context& context, const TensorView& x, const TensorView& scale,
                       const TensorView& zero_point, const QuantizeOptions& options = {}) {
  return evaluate(Quantize(context, options), x, scale, zero_point);
}

/// Quantizes `x` with one scale and zero point, into a new tensor of `dtype`.
inline Tensor quantize(const Context& context, const TensorView& x, const Quantization& to,
                       DType dtype = DType::kUInt8) {
  return quantize(context, x, {&to.scale, Shape()}, {&to.zero_point, Shape()}, {.dtype = dtype});
}

/// Runs a `Dequantize` once, into a new tensor.
inline Tensor dequantize(const Context& context, const TensorView& x, const TensorView& scale,
                         const TensorView& zero_point, const QuantizeOptions& options = {}) {
  return evaluate(Dequantize(context, options), x, scale, zero_point);
}

/// Dequantizes `x` with one scale and zero point, into a new float32 tensor.
inline Tensor dequantize(const Context& context, const TensorView& x, const Quantization& from) {
  return dequantize(context, x, {&from.scale, Shape()}, {&from.zero_point, Shape()});
}

/// Runs a `DynamicQuantize` once, and returns the new tensor and its quantization.
inline std::pair<Tensor, Quantization> dynamic_quantize(const Context& context,
                                                        const TensorView& x) {
  const DynamicQuantize op(context);
  const Tensor y(op.validate(x.info()).value());
  return {y, op.run(x, y)};
}

/// Runs a `QuantizedActivate` once, into a new tensor.
inline Tensor quantized_activate(const Context& context, const TensorView& x,
                                 const Activation& activation,
                                 const Requantization& requantization) {
  return evaluate(QuantizedActivate(context, activation, requantization), x);
}

/// Runs a `QuantizedBinary` once, into a new tensor.
inline Tensor quantized_binary(const Context& context, BinaryKind kind, const TensorView& a,
                               const TensorView& b, const QuantizedBinaryOptions& options) {
  return evaluate(QuantizedBinary(context, kind, options), a, b);
}

/// Runs a `QuantizedConcat` once, into a new tensor.
SWATH_API Tensor quantized_concat(const Context& context, std::span<const TensorView> parts,
                                  int64_t axis, std::span<const Quantization> quantizations,
                                  const Quantization& output);

}  // namespace swath
