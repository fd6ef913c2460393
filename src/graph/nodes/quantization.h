// What the nodes on quantized tensors share.
#pragma once

#include "graph/nodes/node.h"
#include "swath/quantization.h"

namespace swath::graph {

// In ONNX's quantized operators, a scale is always followed by its zero point, which may be absent.
// This reads the pair for a whole tensor, whose contents must be known when the node is bound.
Quantization read_quantization(const Binding& binding, int scale);

// The same for the tensor at input `x`, which the pair follows.
Quantization read_input_quantization(const Binding& binding, int x);

// Refuses a zero point whose type is not that of its tensor.
void require_zero_point_type(const Binding& binding, DType dtype, int zero_point);

}  // namespace swath::graph
