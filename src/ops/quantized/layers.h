// Quantized convolutions and matrix products, for the public operators and for a graph's nodes.
#pragma once

#include "ops/conv/geometry.h"
#include "ops/quantized/product.h"

namespace swath::ops {

inline constexpr std::string_view kQuantizedConv = "quantized_conv";
inline constexpr std::string_view kQuantizedMatMul = "quantized_matmul";

WeightOperands conv_weights(const QuantizedWeights& weights, const ConvOptions& options);
WeightOperands matmul_weights(const QuantizedWeights& weights);

// The operands have the shapes that `resolve_conv` saw and gave.
void run_quantized_conv(const Context& context, const PackedWeights& weights, const Window& window,
                        Layout layout, const ProductCoding& coding,
                        const ProductOperands& operands);

Shape quantized_matmul_shape(const Shape& x, const Shape& weights);

// `y` has the shape that `quantized_matmul_shape` gave.
void run_quantized_matmul(const Context& context, const PackedWeights& weights,
                          const Shape& weight_shape, const ProductCoding& coding,
                          const TensorView& x, const MutableView& y);

}  // namespace swath::ops
