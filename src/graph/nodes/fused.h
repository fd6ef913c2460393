// The node types that only passes make. They are in the domain "swath", which a file cannot use.
//
// Several have the attribute `activation`, which holds an `Activation` that they apply last.
#pragma once

#include "graph/graph.h"

namespace swath::graph {

inline constexpr std::string_view kFusedDomain = "swath.";

// swath.Conv, swath.ConvTranspose, swath.Gemm and swath.MatMul compute
//
//   activation(scales * (x weights) + bias + residual)
//
// All but x and the residual are constants. They have the attributes of the ONNX operator, and a
// Conv may have `output_type`, which lets x and the residual be stored as float16 too.
struct ProductInput {
  enum Position : uint8_t { kX, kWeights, kBias, kScales, kResidual, kCount };
};

// swath.QLinearConv, swath.QLinearGemm and swath.QLinearMatMul. ONNX's QLinearConv and
// QLinearMatMul have the first of these. Without kYScale the result is float32, and the bias may be
// a float. A residual is added to the quantized result, which gives the sum.
struct QuantizedProductInput {
  enum Position : uint8_t {
    kX,
    kXScale,
    kXZeroPoint,
    kWeights,
    kScale,
    kZeroPoint,
    kYScale,
    kYZeroPoint,
    kBias,
    kResidual,
    kResidualScale,
    kResidualZeroPoint,
    kSumScale,
    kSumZeroPoint,
    kCount
  };
};

// swath.QLinearAdd and swath.QLinearMul, and ONNX Runtime's operators of those names.
struct QuantizedBinaryInput {
  enum Position : uint8_t {
    kA,
    kAScale,
    kAZeroPoint,
    kB,
    kBScale,
    kBZeroPoint,
    kYScale,
    kYZeroPoint,
    kCount
  };
};

// swath.QLinearActivation, and ONNX Runtime's operators on one quantized tensor.
struct QuantizedUnaryInput {
  enum Position : uint8_t { kX, kXScale, kXZeroPoint, kYScale, kYZeroPoint, kCount };
};

// swath.QLinearBatchNorm.
struct QuantizedBatchNormInput {
  enum Position : uint8_t { kScale = QuantizedUnaryInput::kCount, kBias, kMean, kVariance, kCount };
};

// swath.QLinearTable, whose table has the result for each byte of x.
struct TableInput {
  enum Position : uint8_t { kX, kTable, kCount };
};

// swath.Attention: softmax(scale * q k + mask) v. The keys are already transposed.
struct AttentionInput {
  enum Position : uint8_t { kQ, kK, kV, kMask, kCount };
};

// swath.LayerNormalization has the inputs of ONNX's, but its scale and bias may widen the result.

// swath.Standardization(x, scale, bias) is the same along any one axis, with a scale and a bias of
// any shape.

// swath.Snake(x, a, b) is x + b * sin(a * x)^2.

// swath.Atan2(y, x) is the angle of that point.

// Whether `op` is `plain`, or the fused type of that name.
inline bool is_form_of(std::string_view op, std::string_view plain) {
  return op.substr(op.starts_with(kFusedDomain) ? kFusedDomain.size() : 0) == plain;
}

}  // namespace swath::graph
