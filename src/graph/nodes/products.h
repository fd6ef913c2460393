// What the nodes with weights share: Conv, ConvTranspose, Gemm and MatMul, and their fused types.
#pragma once

#include "graph/nodes/fused.h"
#include "graph/nodes/node.h"

namespace swath::graph {

// Before this opset, a Gemm's first input and its result are matrices.
constexpr int kGemmTakesAnyRank = 29;

// Whether a Gemm or MatMul is a fully connected layer, with weights and bias known at load.
bool is_linear(NodeReader& node);

// Reads `strides`, `dilations`, `pads`, `auto_pad` and `group`.
ConvOptions read_conv_options(NodeReader& node);
// Refuses a `kernel_shape` that is given, and is not that of the weights.
void require_kernel_shape(const Dims& kernel, const Shape& weights);

// For a node whose weights and bias are constants. It adds those to `spec`, and what is fused.
Binder product_binder(NodeReader& node, ProductSpec spec);

}  // namespace swath::graph
