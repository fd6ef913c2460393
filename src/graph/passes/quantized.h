// The passes over quantized graphs, and what they share.
#pragma once

#include <string>

#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"

namespace swath::graph {

// These two run before `fold_constants`, which would turn quantized weights into floats.
void fold_quantized_constants(const Environment& environment, Graph& graph);
void fuse_quantized(const Environment& environment, Graph& graph);

// The first part of `fuse_quantized`.
void stack_quantized_phases(const Environment& environment, Graph& graph);

void choose_quantized_types(const Environment& environment, Graph& graph);
void tabulate_quantized(const Environment& environment, Graph& graph);
void fuse_quantized_residual(const Environment& environment, Graph& graph);
void fuse_dynamic_quantized(const Environment& environment, Graph& graph);

// For a graph without problems: each node that the passes leave reading a dequantized
// tensor, and why.
std::vector<std::string> find_float_fallbacks(const Environment& environment, Graph graph);

inline bool is_quantize(const Node& node) {
  return node.op == "QuantizeLinear" || node.op == "com.microsoft.QuantizeLinear";
}

// A quantizer that states no type, and has no zero point to take one from, gives uint8.
inline bool defaults_to_uint8(const Node& node) {
  return is_quantize(node) && node.input(2).empty() && !node.attributes.contains("output_dtype");
}

inline bool is_dequantize(const Node& node) {
  return node.op == "DequantizeLinear" || node.op == "com.microsoft.DequantizeLinear";
}

// ONNX Runtime's QLinearAdd or QLinearMul, as `name` says, or the fused type of that name.
inline bool is_quantized_binary(const Node& node, std::string_view name) {
  return node.op == text("com.microsoft.", name) || node.op == text(kFusedDomain, name);
}

}  // namespace swath::graph
