#include "ops/quantized/coding.h"

#include <cmath>

#include "cpu/float_mode.h"
#include "kernels/activation/activation.h"

namespace swath::ops {

kernels::ByteCoding byte_coding(std::string_view op, std::string_view argument, DType dtype,
                                int64_t zero_point) {
  require_dtype(op, argument, dtype, {DType::kUInt8, DType::kInt8});
  const uint8_t flip = dtype == DType::kInt8 ? 0x80 : 0;
  require(zero_point >= -flip && zero_point <= 255 - flip, op, ": the zero point of ", argument,
          " is ", zero_point, ", which ", dtype, " cannot hold");
  return {flip, static_cast<uint8_t>(zero_point + flip)};
}

kernels::ByteCoding input_coding(std::string_view op, std::string_view argument, DType dtype,
                                 const Quantization& input) {
  require(std::isfinite(input.scale), op, ": the scale of ", argument, " is ", input.scale,
          "; it must be finite");
  return byte_coding(op, argument, dtype, input.zero_point);
}

kernels::ByteCoding output_coding(std::string_view op, DType dtype, const Quantization& output,
                                  const Activation& clamp) {
  kernels::ByteCoding coding = byte_coding(op, "the output", dtype, output.zero_point);
  require(std::isfinite(output.scale) && output.scale != 0, op, ": the scale of the output is ",
          output.scale, "; it must be finite and not zero");
  require(kernels::is_clamp(clamp.kind), op, ": the activation is ", clamp.kind,
          "; it must be relu, relu6 or clip. Apply others with quantized_activate");
  const FloatMode mode(Denormals::kKeep);
  const auto level = [&](float real) {
    return static_cast<uint8_t>(
        std::clamp(steps_of(real, output.scale) + coding.zero_point, 0, 255));
  };
  coding.low = level(std::min(clamp.alpha, clamp.beta));
  coding.high = level(clamp.beta);
  if (coding.low > coding.high) std::swap(coding.low, coding.high);  // a negative scale
  return coding;
}

DType check_coding(std::string_view op, DType x, const Requantization& how,
                   const Activation& clamp) {
  byte_coding(op, "x", x, how.input.zero_point);
  const DType dtype = how.dtype.value_or(x);
  require_dtype(op, "dtype", dtype, {DType::kUInt8, DType::kInt8, DType::kInt32, DType::kFloat32});
  if (is_byte(dtype)) {
    output_coding(op, dtype, how.output, clamp);
  } else {
    require(how.output == Quantization() && clamp.kind == ActivationKind::kIdentity, op,
            ": dtype is ", dtype, "; an output quantization or an activation needs uint8 or int8");
  }
  return dtype;
}

kernels::ByteArithmetic byte_arithmetic(std::string_view op, BinaryKind kind, DType a, DType b,
                                        const QuantizedBinaryOptions& options) {
  require(kind == BinaryKind::kAdd || kind == BinaryKind::kSub || kind == BinaryKind::kMul, op,
          ": kind is ", kind, "; it must be add, sub or mul");
  const FloatMode mode(Denormals::kKeep);
  const float unit = options.output.scale;
  return {input_coding(op, "a", a, options.a), input_coding(op, "b", b, options.b),
          output_coding(op, options.dtype.value_or(a), options.output, options.activation),
          (kind == BinaryKind::kMul ? options.a.scale * options.b.scale : options.a.scale) / unit,
          (kind == BinaryKind::kSub ? -options.b.scale : options.b.scale) / unit};
}

int32_t steps_of(float real, float scale) {
  const float steps = real / scale;
  if (std::isnan(steps)) return 0;
  // Floats this large are whole numbers, so adding one rounds.
  constexpr float kRounder = 0x1.8p23F;
  return static_cast<int32_t>(std::clamp(steps, -0x1p20F, 0x1p20F) + kRounder - kRounder);
}

}  // namespace swath::ops
