// Conversion to and from quantized tensors, and element-wise operators on them.
//
// `real = scale * (q - zero_point)`. Ties round to even, and results saturate. The same input bytes
// give the same output bytes on every CPU.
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

/// The scale has one element, or one for each position of `axis`, or with a `block_size` the shape
/// of `x` with one position for each block along `axis`. The zero point has one element, or the
/// scale's shape.
struct QuantizeOptions {
  int64_t axis = 1;
  int64_t block_size = 0;
  /// Of the output. By default `Quantize` gives the zero point's type if that has 8 or 16 bits, and
  /// otherwise uint8; `Dequantize` gives float32.
  std::optional<DType> dtype{};
};

/// `round(x / scale) + zero_point` as 8- or 16-bit integers. NaN becomes the zero point.
class SWATH_API Quantize {
 public:
  explicit Quantize(Context context, const QuantizeOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& scale,
                              const TensorInfo& zero_point) const;
  void run(const TensorView& x, const TensorView& scale, const TensorView& zero_point,
           const MutableView& y) const;

 private:
  Context context_;
  QuantizeOptions options_;
};

/// `(x - zero_point) * scale`, from 8- or 16-bit integers or int32.
class SWATH_API Dequantize {
 public:
  explicit Dequantize(Context context, const QuantizeOptions& options = {})
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x, const TensorInfo& scale,
                              const TensorInfo& zero_point) const;
  void run(const TensorView& x, const TensorView& scale, const TensorView& zero_point,
           const MutableView& y) const;

 private:
  Context context_;
  QuantizeOptions options_;
};

/// Quantizes to uint8, with the scale and zero point that just cover zero and every element.
class SWATH_API DynamicQuantize {
 public:
  explicit DynamicQuantize(Context context) : context_(std::move(context)) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  Quantization run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
};

/// How an operator's uint8 or int8 input and its output stand for real numbers.
struct Requantization {
  Quantization input{};
  Quantization output{};
  /// Of the output; by default the input's.
  std::optional<DType> dtype{};
};

/// Applies an activation by table. The identity only changes the quantization. `y` may be `x`.
class SWATH_API QuantizedActivate {
 public:
  QuantizedActivate(Context context, const Activation& activation,
                    const Requantization& requantization);

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;
  std::string explain(const TensorInfo& x) const;

 private:
  Context context_;
  Requantization requantization_;
  /// Steps from the output's zero point, for each input from -128 to 255.
  std::array<int16_t, 384> steps_{};
};

struct QuantizedBinaryOptions {
  Quantization a{}, b{}, output{};
  /// Of the output; by default that of `a`.
  std::optional<DType> dtype{};
  /// ReLU, ReLU6 or clip.
  Activation activation{};
};

/// Adds, subtracts or multiplies uint8 or int8 tensors, with broadcasting. `y` may be an input.
class SWATH_API QuantizedBinary {
 public:
  QuantizedBinary(Context context, BinaryKind kind, const QuantizedBinaryOptions& options)
      : context_(std::move(context)), kind_(kind), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& a, const TensorInfo& b) const;
  void run(const TensorView& a, const TensorView& b, const MutableView& y) const;
  std::string explain(const TensorInfo& a, const TensorInfo& b) const;

 private:
  Context context_;
  BinaryKind kind_;
  QuantizedBinaryOptions options_;
};

/// Joins tensors of one 8-bit type, each with a quantization of its own.
class SWATH_API QuantizedConcat {
 public:
  QuantizedConcat(const Context& context, int64_t axis, std::span<const Quantization> parts,
                  const Quantization& output);

  Result<TensorInfo> validate(std::span<const TensorInfo> parts) const;
  void run(std::span<const TensorView> parts, const MutableView& y) const;

 private:
  int64_t axis_;
  std::vector<QuantizedActivate> conversions_;
};

inline Tensor quantize(const Context& context, const TensorView& x, const TensorView& scale,
                       const TensorView& zero_point, const QuantizeOptions& options = {}) {
  return evaluate(Quantize(context, options), x, scale, zero_point);
}

inline Tensor quantize(const Context& context, const TensorView& x, const Quantization& to,
                       DType dtype = DType::kUInt8) {
  return quantize(context, x, {&to.scale, Shape()}, {&to.zero_point, Shape()}, {.dtype = dtype});
}

inline Tensor dequantize(const Context& context, const TensorView& x, const TensorView& scale,
                         const TensorView& zero_point, const QuantizeOptions& options = {}) {
  return evaluate(Dequantize(context, options), x, scale, zero_point);
}

inline Tensor dequantize(const Context& context, const TensorView& x, const Quantization& from) {
  return dequantize(context, x, {&from.scale, Shape()}, {&from.zero_point, Shape()});
}

inline std::pair<Tensor, Quantization> dynamic_quantize(const Context& context,
                                                        const TensorView& x) {
  const DynamicQuantize op(context);
  const Tensor y(op.validate(x.info()).value());
  return {y, op.run(x, y)};
}

inline Tensor quantized_activate(const Context& context, const TensorView& x,
                                 const Activation& activation,
                                 const Requantization& requantization) {
  return evaluate(QuantizedActivate(context, activation, requantization), x);
}

inline Tensor quantized_binary(const Context& context, BinaryKind kind, const TensorView& a,
                               const TensorView& b, const QuantizedBinaryOptions& options) {
  return evaluate(QuantizedBinary(context, kind, options), a, b);
}

SWATH_API Tensor quantized_concat(const Context& context, std::span<const TensorView> parts,
                                  int64_t axis, std::span<const Quantization> quantizations,
                                  const Quantization& output);

}  // namespace swath
