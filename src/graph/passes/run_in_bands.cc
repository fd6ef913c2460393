// Marks the layers whose output need never exist whole. Whether that pays depends on the shapes, so
// the planner decides. See ops/window/bands.h.
#include "graph/passes/matching.h"
#include "graph/passes/passes.h"

namespace swath::graph {

void run_in_bands(const Environment& environment, Graph& graph) {
  const Matcher matcher(environment, graph);
  for (Node& node : graph.nodes) {
    node.may_stream = node.outputs.size() == 1 && matcher.is_read_once(node.outputs[0]);
  }
}

}  // namespace swath::graph
