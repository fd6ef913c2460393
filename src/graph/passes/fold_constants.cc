// Runs the nodes whose inputs are all constants.
#include "base/run_budget.h"
#include "graph/nodes/random.h"
#include "graph/passes/quantized.h"

namespace swath::graph {
namespace {

bool is_foldable(const Graph& graph, const Node& node) {
  bool constant = !is_random(node);
  for_each_use(node, [&](const std::string& name) { constant &= graph.constants.contains(name); });
  // A loop may be long, and loading cannot be cancelled. The planner folds those.
  return constant && std::none_of(node.attributes.begin(), node.attributes.end(),
                                  [](auto& entry) { return as_subgraph(entry.second) != nullptr; });
}

// Nothing, if an output is a sequence.
WeightStore::Results outputs_of(const Environment& environment, const Constants& constants,
                                const Node& node) {
  std::vector<Value> values;
  const Step step = make_step(environment, node, constants, [&](const std::string& name) {
    const auto constant = constants.find(name);
    values.push_back(constant != constants.end() ? constant->second.tensor() : Value());
    return static_cast<int>(values.size()) - 1;
  });
  evaluate_step(environment, {RunOptions()}, step, values);
  WeightStore::Results results;
  for (const int value : step.outputs) {
    if (value >= 0 && values[value].sequence) return {};
    results.push_back(value >= 0 ? std::optional<Constant>(values[value].tensor) : std::nullopt);
  }
  return results;
}

void fold_node(const Environment& environment, Graph& graph, Node& node) {
  // Exporters name one weight twice with an Identity. It must not then be packed twice.
  const WeightStore::Results results =
      matches(node, "Identity") ? WeightStore::Results{graph.constants.at(node.inputs[0])}
                                : environment.store->folded(node, graph.constants, [&] {
                                    return outputs_of(environment, graph.constants, node);
                                  });
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i]) graph.constants[node.outputs[i]] = *results[i];
  }
  if (!results.empty()) node.outputs.clear();
}

void fold_nodes(const Environment& environment, Graph& graph, bool dequantizes) {
  // This is a part of a run's work. What would pass a limit here is left for the run to refuse.
  const RunBudget budget(environment.options.limits.run_bytes,
                         environment.options.limits.run_seconds);
  for (Node& node : graph.nodes) {
    if (!is_foldable(graph, node) || (!dequantizes && is_dequantize(node))) continue;
    try {
      fold_node(environment, graph, node);
    } catch (const Error&) {
      continue;  // The node may be in a branch that is never taken. If it runs, it fails then.
    }
  }
}

}  // namespace

void fold_constants(const Environment& environment, Graph& graph) {
  fold_nodes(environment, graph, true);
}

// Exporters may compute scales, and even the weights' levels.
void fold_quantized_constants(const Environment& environment, Graph& graph) {
  if (std::ranges::any_of(graph.nodes, is_dequantize)) fold_nodes(environment, graph, false);
}

}  // namespace swath::graph
