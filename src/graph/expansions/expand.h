// ONNX Runtime has fused operators of its own, which its optimizer saves and hubs publish. At load,
// most are written out in ONNX's operators, so that Swath's passes fuse them in Swath's own way.
#pragma once

#include "graph/graph.h"
#include "graph/value.h"

namespace swath::graph {

// For an arranged graph, and its subgraphs. A node that cannot be expanded stays as it is.
void expand_nodes(const Environment& environment, Graph& graph);

// For a node that `expand_nodes` has left, throws the reason. Other operators pass.
void require_expanded(const Environment& environment, const Node& node);

std::vector<std::string> expanded_operators();

}  // namespace swath::graph
