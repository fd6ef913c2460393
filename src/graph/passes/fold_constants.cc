// Runs the nodes whose inputs are all constants.
#include "graph/passes/passes.h"
#include "graph/step.h"

namespace swath::graph {
namespace {

bool is_foldable(const Graph& graph, const Node& node) {
  bool constant = true;
  for_each_use(node, [&](const std::string& name) { constant &= graph.constants.contains(name); });
  // A loop may be long, and loading cannot be cancelled. The planner folds those.
  return constant && std::none_of(node.attributes.begin(), node.attributes.end(), [](auto& entry) {
           return std::holds_alternative<std::shared_ptr<const Graph>>(entry.second);
         });
}

void fold_node(const Environment& environment, Graph& graph, Node& node) {
  std::vector<Value> values;
  const Step step = make_step(environment, node, graph.constants, [&](const std::string& name) {
    const auto constant = graph.constants.find(name);
    values.push_back(constant != graph.constants.end() ? constant->second : Value());
    return static_cast<int>(values.size()) - 1;
  });
  evaluate_step(environment, {}, step, values);
  if (std::any_of(values.begin(), values.end(), [](const Value& v) { return v.sequence; })) return;
  for (int i = 0; i < std::ssize(node.outputs); ++i) {
    if (step.has_output(i)) graph.constants[node.outputs[i]] = values[step.outputs[i]].tensor;
  }
  node.outputs.clear();
}

}  // namespace

void fold_constants(const Environment& environment, Graph& graph) {
  for (Node& node : graph.nodes) {
    if (!is_foldable(graph, node)) continue;
    try {
      fold_node(environment, graph, node);
    } catch (const Error&) {
      continue;  // The node may be in a branch that is never taken. If it runs, it fails then.
    }
  }
}

}  // namespace swath::graph
