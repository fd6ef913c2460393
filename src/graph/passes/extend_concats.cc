// Turns Concat(a, b, c) into Concat(Concat(a, b), c) where the graph has the shorter one already,
// as a DenseNet does. A value can be placed in only one Concat, but that can be placed in the next.
#include "graph/nodes/node.h"
#include "graph/passes/passes.h"

namespace swath::graph {

void extend_concats(const Environment& environment, Graph& graph) {
  std::map<std::pair<int64_t, std::vector<std::string>>, std::string> results;
  for (Node& node : graph.nodes) {
    if (node.op != "Concat" || node.inputs.empty() || node.outputs.size() != 1) continue;
    std::pair key(NodeReader(environment, node, nullptr).integer("axis"), node.inputs);
    results.emplace(key, node.outputs[0]);
    key.second.pop_back();
    if (const auto shorter = results.find(key); shorter != results.end()) {
      node.inputs = {shorter->second, node.inputs.back()};
    }
  }
}

}  // namespace swath::graph
