// The passes over quantized graphs, and what they share.
#pragma once

#include <string>
#include <unordered_map>

#include "graph/passes/passes.h"

namespace swath::graph {

// These two run before `fold_constants`, which would turn quantized weights into floats.
void fold_quantized_constants(const Environment& environment, Graph& graph);
void fuse_quantized(const Environment& environment, Graph& graph);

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

inline bool is_dequantize(const Node& node) {
  return node.op == "DequantizeLinear" || node.op == "com.microsoft.DequantizeLinear";
}

// Empty for an absent input.
inline const std::string& input_name(const Node& node, int i) {
  static const std::string kAbsent;
  return i < std::ssize(node.inputs) ? node.inputs[i] : kAbsent;
}

// Who makes and who reads each value, as of when this was built.
class Links {
 public:
  explicit Links(const Graph& graph) {
    for (const ValueInfo& input : graph.inputs) values_[input.name];
    for (const auto& [name, tensor] : graph.constants) values_[name];
    for (const ValueInfo& output : graph.outputs) values_[output.name].reads += 2;
    for (const Node& node : graph.nodes) {
      for_each_use(node, [&](const std::string& name) {
        values_[name].reader = &node;
        ++values_[name].reads;
      });
      for (const std::string& name : node.outputs) {
        if (!name.empty()) values_[name].producer = &node;
      }
    }
  }

  const Node* producer(const std::string& name) const { return find(name).producer; }
  const Node* sole_reader(const std::string& name) const {
    return find(name).reads == 1 ? find(name).reader : nullptr;
  }
  std::string unused_name(std::string name) {
    while (!values_.try_emplace(name).second) name += "'";
    return name;
  }

 private:
  struct Value {
    const Node* producer = nullptr;
    const Node* reader = nullptr;
    int reads = 0;
  };

  Value find(const std::string& name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? found->second : Value();
  }

  std::unordered_map<std::string, Value> values_;
};

}  // namespace swath::graph
