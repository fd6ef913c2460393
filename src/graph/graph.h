// A network as data, in ONNX's vocabulary. Loaders make one, and passes rewrite it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "swath/activation.h"
#include "swath/model.h"

namespace swath::graph {

struct Graph;

// Stands for an attribute or initializer that Swath has no type for, such as a tensor of strings.
struct Unsupported {
  std::string what;
};

using AttributeValue =
    std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>, Tensor,
                 std::vector<std::string>, std::shared_ptr<const Graph>, Unsupported>;

// Work that passes have moved into the end of a Conv, ConvTranspose, Gemm or MatMul.
struct Fused {
  // Such a node's inputs are padded to four, and this one is added before the activation.
  static constexpr int kResidual = 3;

  Activation activation;
  // The operators that it replaces, as in "+Add+Relu".
  std::string label;
  // For a float32 Conv whose input and residual may be stored as float16: how it stores its output.
  std::optional<DType> output_type{};
};

struct Node {
  std::string name;
  // Outside ONNX's default domain, the domain comes first: "com.microsoft.QLinearAdd".
  std::string op;
  int opset = 0;
  // An absent one is "".
  std::vector<std::string> inputs, outputs;
  std::map<std::string, AttributeValue> attributes;
  // Names from enclosing graphs that its subgraphs read. `arrange` fills this in.
  std::vector<std::string> captures;
  Fused fused;
  // Its output has one reader, so the planner may run the two band by band and never store it.
  bool may_stream = false;
  // Only in a function's body: attributes that take their value from one of the calling node's.
  std::map<std::string, std::string> references;
};

struct Graph {
  std::vector<ValueInfo> inputs, outputs;
  std::vector<Node> nodes;
  // Never written to, so copies of a graph share them.
  std::unordered_map<std::string, Tensor> constants;
  // Inputs, outputs and initializers of types that Swath lacks.
  std::unordered_map<std::string, Unsupported> unsupported;
  // For a subgraph, the names that it reads from enclosing graphs. `arrange` fills this in.
  std::vector<std::string> captures;
};

// Calls `visit(name)` for everything that a node reads.
template <class Visitor>
void for_each_use(const Node& node, const Visitor& visit) {
  for (const std::string& name : node.inputs) {
    if (!name.empty()) visit(name);
  }
  for (const std::string& name : node.captures) visit(name);
}

// Puts each node after those it reads from, in subgraphs too. Refuses cycles, and names that are
// defined twice or never.
void arrange(Graph& graph);

// Removes the nodes and constants that no output needs.
void prune(Graph& graph);

// Nodes need not have names; their first output's stands in.
inline const std::string& display_name(const Node& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
}

}  // namespace swath::graph
