// Moves a QLinearAdd into the QLinearConv or QLinearMatMul that makes one of its operands. The
// product is still rounded to its own levels first, so no byte changes.
#include <cstring>

#include "graph/nodes/quantization.h"
#include "graph/passes/quantized.h"

namespace swath::graph {
namespace {

bool is_number(const Graph& graph, const std::string& name) {
  const auto found = graph.constants.find(name);
  return found != graph.constants.end() && found->second.elements() == 1;
}

bool same_number(const Graph& graph, const std::string& a, const std::string& b) {
  if (!is_number(graph, a) || !is_number(graph, b)) return false;
  const Tensor& first = graph.constants.at(a);
  const Tensor& second = graph.constants.at(b);
  return first.dtype() == second.dtype() &&
         std::memcmp(first.data(), second.data(), size_of(first.dtype())) == 0;
}

// A matrix product may instead have a quantization for each row.
bool takes_residual(const Graph& graph, const Node& node) {
  if (!node.fused.label.empty()) return false;
  return node.op == "QLinearConv" ||
         (node.op == "QLinearMatMul" && is_number(graph, input_name(node, 1)) &&
          is_number(graph, input_name(node, 2)));
}

// The product whose result is the operand at `side`, in the very quantization that `add` assumes.
const Node* product_before(const Graph& graph, const Links& links, const Node& add, int side) {
  const Node* maker = links.producer(input_name(add, side));
  const bool suits = maker != nullptr && takes_residual(graph, *maker) &&
                     links.sole_reader(maker->outputs[0]) == &add &&
                     same_number(graph, input_name(*maker, 6), input_name(add, side + 1)) &&
                     same_number(graph, input_name(*maker, 7), input_name(add, side + 2));
  return suits ? maker : nullptr;
}

}  // namespace

void fuse_quantized_residual(const Environment&, Graph& graph) {
  const Links links(graph);
  for (Node& add : graph.nodes) {
    if (add.op != "com.microsoft.QLinearAdd" || input_name(add, 7).empty()) continue;
    const Node* products[] = {product_before(graph, links, add, 0),
                              product_before(graph, links, add, 3)};
    // Of two, the later one: its input is still in cache.
    const int chosen = std::less()(products[0], products[1]) ? 1 : 0;
    if (products[chosen] == nullptr) continue;
    Node fused = *products[chosen];
    fused.name = display_name(fused);
    fused.inputs.resize(kQuantizedResidual);
    const int other = chosen == 0 ? 3 : 0;
    for (const int i : {other, other + 1, other + 2, 6, 7}) fused.inputs.push_back(add.inputs[i]);
    if (fused.inputs[kQuantizedResidual].empty()) continue;
    fused.outputs = add.outputs;
    fused.fused = {add.fused.activation, "+QLinearAdd" + add.fused.label};
    add = std::move(fused);
  }
}

}  // namespace swath::graph
