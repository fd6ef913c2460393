#include "onnx/nibbles.h"

#include "graph/nodes/small_weights.h"
#include "graph/onnx_types.h"

namespace swath::onnx {
namespace {

// The uses in `graph` of the constants of `owner`, which is that graph or encloses it.
void check_uses(graph::Graph& owner, graph::Graph& graph) {
  const auto is_nibbles = [&](const std::string& name) {
    const auto found = owner.constants.find(name);
    return found != owner.constants.end() && found->second.weights()->origin<ops::Nibbles>();
  };
  const auto refuse = [&](const std::string& name, const std::string& reader) {
    if (!is_nibbles(name)) return;
    const bool is_signed = owner.constants.at(name).dtype() == DType::kInt8;
    owner.unsupported[name] = {text("a tensor of ", is_signed ? "int4" : "uint4", " for ", reader)};
  };
  for (const ValueInfo& output : graph.outputs) refuse(output.name, "an output");
  for (graph::Node& node : graph.nodes) {
    if (node.op == "com.microsoft.GatherBlockQuantized") {
      if (is_nibbles(node.input(0))) node.attributes[graph::kTableHasNibbles] = int64_t{1};
    } else if (!node.op.ends_with("DequantizeLinear") && node.op != "Cast") {
      for (const std::string& name : node.inputs) refuse(name, node.op);
    }
    graph::edit_subgraphs(node, [&](graph::Graph& subgraph) { check_uses(owner, subgraph); });
  }
}

}  // namespace

std::optional<DType> byte_type_of_nibbles(int64_t code) {
  const std::string name = graph::onnx_type_name(code);
  if (name != "int4" && name != "uint4") return std::nullopt;
  return name == "int4" ? DType::kInt8 : DType::kUInt8;
}

void confine_nibbles(graph::Graph& graph) {
  const auto is_nibbles = [](const graph::Constants::value_type& entry) {
    return entry.second.weights()->origin<ops::Nibbles>() != nullptr;
  };
  if (std::ranges::none_of(graph.constants, is_nibbles)) return;
  // Some exporters list initializers among the inputs. These cannot be fed, and keep their values.
  std::erase_if(graph.inputs, [&](const ValueInfo& input) {
    const auto found = graph.constants.find(input.name);
    return found != graph.constants.end() && is_nibbles(*found) &&
           graph.unsupported.erase(input.name) > 0;
  });
  check_uses(graph, graph);
}

}  // namespace swath::onnx
