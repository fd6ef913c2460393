// Checks a caller's quantization, and puts it in the form that kernels take.
#pragma once

#include <string_view>

#include "kernels/quantize/quantize.h"
#include "swath/quantized.h"

namespace swath::ops {

constexpr bool is_byte(DType dtype) { return dtype == DType::kUInt8 || dtype == DType::kInt8; }

// Refuses a type other than uint8 and int8, and a zero point that the type cannot hold.
kernels::ByteCoding byte_coding(std::string_view op, std::string_view argument, DType dtype,
                                int64_t zero_point);

// The same for an input, whose scale must be finite.
kernels::ByteCoding input_coding(std::string_view op, std::string_view argument, DType dtype,
                                 const Quantization& input);

// The same for an output, whose scale must be finite and not zero. `clamp` narrows its range.
kernels::ByteCoding output_coding(std::string_view op, DType dtype, const Quantization& output,
                                  const Activation& clamp = {});

// Checks the types and quantizations of a product, and returns the type of its result.
DType check_coding(std::string_view op, DType x, const Requantization& how,
                   const Activation& clamp);

kernels::ByteArithmetic byte_arithmetic(std::string_view op, BinaryKind kind, DType a, DType b,
                                        const QuantizedBinaryOptions& options);

// round(real / scale), with NaN as zero, and cut off far outside the range of 16 bits. Call it
// under a `FloatMode`.
int32_t steps_of(float real, float scale);

}  // namespace swath::ops
