// Where a model computes in float16, keeps the tensors between its convolutions and pools in that
// type. Every other node, and the caller, still sees float32.
#include <unordered_set>

#include "graph/onnx_types.h"
#include "graph/passes/matcher.h"
#include "graph/passes/passes.h"
#include "graph/precision.h"

namespace swath::graph {

void store_float16(const Environment& environment, Graph& graph) {
  if (granted_precision(environment.context, environment.options) != Precision::kFloat16) return;
  const Matcher matcher(environment, graph);
  std::unordered_set<std::string> keep_their_type;
  for (const ValueInfo& output : graph.outputs) keep_their_type.insert(output.name);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool is_free = node->outputs.size() == 1 && !keep_their_type.contains(node->outputs[0]);
    const bool pools =
        node->op == "MaxPool" || node->op == "AveragePool" || node->op == "GlobalAveragePool";
    if (is_form_of(node->op, "Conv") && has_fixed_weights(matcher, *node) &&
        matcher.constant(node->input(ProductInput::kWeights))->dtype() == DType::kFloat32) {
      become_fused(*node);
      node->attributes["output_type"] = onnx_code_of(is_free ? DType::kFloat16 : DType::kFloat32);
    } else if (!pools || !is_free) {
      for_each_use(*node, [&](const std::string& name) { keep_their_type.insert(name); });
    }
  }
}

}  // namespace swath::graph
