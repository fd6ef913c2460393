// Replaces each call of a model-local function by the function's nodes.
#pragma once

#include <map>

#include "graph/graph.h"

namespace swath::onnx {

struct Function {
  // Only the names of its inputs and outputs are declared.
  graph::Graph body;
  std::map<std::string, graph::AttributeValue> defaults;
};

// By the `op` of the nodes that call them.
using Functions = std::map<std::string, Function>;

// Refuses a graph that would be past the limits on nodes and nesting, before making any of it.
void inline_functions(graph::Graph& graph, const Functions& functions, const ModelLimits& limits);

}  // namespace swath::onnx
