// Quantized convolutions and matrix products, for the public operators and for a graph's nodes.
#pragma once

#include "ops/conv/geometry.h"
#include "ops/quantized/product.h"

namespace swath::ops {

inline constexpr std::string_view kQuantizedConv = "quantized_conv";
inline constexpr std::string_view kQuantizedMatMul = "quantized_matmul";

WeightOperands conv_weights(const QuantizedWeights& weights, const ConvOptions& options);
WeightOperands matmul_weights(const QuantizedWeights& weights);

std::string explain_product(const Context& context, const PackedWeights& weights,
                            const WinogradWeights* winograd, const Window& window);

// The operands have the shapes that `resolve_conv` saw and gave. `winograd` may be null.
void run_quantized_conv(const Context& context, const PackedWeights& weights,
                        const WinogradWeights* winograd, const Window& window, Layout layout,
                        const ProductCoding& coding, const ProductOperands& operands);

Shape quantized_matmul_shape(const Shape& x, const Shape& weights);

// The result has the shape that `quantized_matmul_shape` gave.
void run_quantized_matmul(const Context& context, const PackedWeights& weights,
                          const Shape& weight_shape, const ProductCoding& coding,
                          const ProductOperands& operands);

}  // namespace swath::ops
