// Initializers of int4 and uint4. They stay packed, and pass for int8 and uint8.
#pragma once

#include "graph/graph.h"

namespace swath::onnx {

// What a type of ONNX's TensorProto passes for, if it is one of the two.
std::optional<DType> byte_type_of_nibbles(int64_t code);

// Makes such a constant unsupported if anything reads it to which the width would matter. A
// QuantizeLinear, for one, would clamp to eight bits.
void confine_nibbles(graph::Graph& graph);

}  // namespace swath::onnx
