// Moves a QLinearAdd into the QLinearConv that makes one of its operands. The convolution's result
// is still rounded to its own levels first, so no byte changes.
#include <cstring>

#include "graph/nodes/quantization.h"
#include "graph/passes/quantized.h"

namespace swath::graph {
namespace {

bool is_constant(const Graph& graph, const std::string& name) {
  return graph.constants.contains(name);
}

bool same_number(const Graph& graph, const std::string& a, const std::string& b) {
  if (!is_constant(graph, a) || !is_constant(graph, b)) return false;
  const Tensor& first = graph.constants.at(a);
  const Tensor& second = graph.constants.at(b);
  return first.dtype() == second.dtype() && first.elements() == 1 && second.elements() == 1 &&
         std::memcmp(first.data(), second.data(), size_of(first.dtype())) == 0;
}

// The convolution whose result is the operand at `side`, in the very quantization that `add`
// assumes.
const Node* conv_before(const Graph& graph, const Links& links, const Node& add, int side) {
  const Node* conv = links.producer(input_name(add, side));
  const bool suits = conv != nullptr && conv->op == "QLinearConv" && conv->fused.label.empty() &&
                     links.sole_reader(conv->outputs[0]) == &add &&
                     same_number(graph, input_name(*conv, 6), input_name(add, side + 1)) &&
                     same_number(graph, input_name(*conv, 7), input_name(add, side + 2));
  return suits ? conv : nullptr;
}

}  // namespace

void fuse_quantized_residual(const Environment&, Graph& graph) {
  const Links links(graph);
  for (Node& add : graph.nodes) {
    if (add.op != "com.microsoft.QLinearAdd" || input_name(add, 7).empty()) continue;
    const Node* convs[] = {conv_before(graph, links, add, 0), conv_before(graph, links, add, 3)};
    // Of two, the later one: its input is still in cache.
    const int chosen = std::less()(convs[0], convs[1]) ? 1 : 0;
    if (convs[chosen] == nullptr) continue;
    Node fused = *convs[chosen];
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
