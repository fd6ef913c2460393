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

#include "graph/constant.h"
#include "swath/activation.h"
#include "swath/model.h"

namespace swath::graph {

struct Graph;
using Constants = std::unordered_map<std::string, Constant>;

// Stands for an attribute or initializer that Swath has no type for, such as a tensor of strings.
struct Unsupported {
  std::string what;
};

using AttributeValue =
    std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>, Tensor,
                 std::vector<std::string>, std::shared_ptr<const Graph>, Activation, Unsupported>;

struct Node {
  // Empty for an absent one.
  const std::string& input(int i) const;
  void set_input(int i, std::string value);

  std::string name;
  // Outside ONNX's default domain, the domain comes first: "com.microsoft.QLinearAdd".
  std::string op;
  int opset = 0;
  // An absent one is "".
  std::vector<std::string> inputs, outputs;
  std::map<std::string, AttributeValue> attributes;
  // Names from enclosing graphs that its subgraphs read. `arrange` fills this in.
  std::vector<std::string> captures;
  // For a node that a pass made, what profiles and errors call it, such as "Conv+Add+Relu".
  std::string label;
  // Only in a function's body: attributes that take their value from one of the calling node's.
  std::map<std::string, std::string> references;
};

struct Graph {
  std::vector<ValueInfo> inputs, outputs;
  std::vector<Node> nodes;
  // Copies of a graph share them, and whatever has been packed from them.
  Constants constants;
  // Inputs, outputs and initializers of types that Swath lacks.
  std::unordered_map<std::string, Unsupported> unsupported;
  // For a subgraph, the names that it reads from enclosing graphs. `arrange` fills this in.
  std::vector<std::string> captures;
  // The file's `metadata_props`.
  std::map<std::string, std::string> metadata;
};

// Calls `visit(name)` for everything that a node reads.
template <class Visitor>
void for_each_use(const Node& node, const Visitor& visit) {
  for (const std::string& name : node.inputs) {
    if (!name.empty()) visit(name);
  }
  for (const std::string& name : node.captures) visit(name);
}

// Null for any other kind of attribute.
inline const Graph* as_subgraph(const AttributeValue& value) {
  const auto* subgraph = std::get_if<std::shared_ptr<const Graph>>(&value);
  return subgraph != nullptr ? subgraph->get() : nullptr;
}

// Calls `edit(graph)` for each subgraph of a node. Copies of a node share their subgraphs, so this
// node gets new ones.
template <class Editor>
void edit_subgraphs(Node& node, const Editor& edit) {
  for (auto& [name, value] : node.attributes) {
    if (const Graph* subgraph = as_subgraph(value)) {
      auto copy = std::make_shared<Graph>(*subgraph);
      edit(*copy);
      value = std::shared_ptr<const Graph>(std::move(copy));
    }
  }
}

// Puts each node after those it reads from, in subgraphs too. Refuses cycles, and names that are
// defined twice or never.
void arrange(Graph& graph);

// Removes the nodes and constants that no output needs.
void prune(Graph& graph);

// Turns Constant nodes into the graph's constants, in subgraphs too. A node would keep its tensor
// for as long as the model lives, even once that has been packed.
void adopt_constant_nodes(Graph& graph);

// Equal for two nodes that give equal outputs whenever their inputs are equal. Empty for a node
// that is not worth comparing, since it has a subgraph or a large tensor.
std::string fingerprint(const Node& node);

inline const std::string& display_op(const Node& node) {
  return node.label.empty() ? node.op : node.label;
}

// Nodes need not have names; their first output's stands in.
inline const std::string& display_name(const Node& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
}

}  // namespace swath::graph
