#include "graph/compile.h"

#include "graph/expansions/expand.h"
#include "graph/nodes/fused.h"
#include "graph/nodes/registry.h"
#include "graph/passes/passes.h"
#include "graph/program.h"

namespace swath::graph {
namespace {

struct Sightings {
  std::string first_node;
  int64_t count = 0;
};

void collect_problems(const Environment& environment, const Graph& graph,
                      std::map<std::string, Sightings>& problems) {
  for (const auto& [name, value] : graph.unsupported) {
    problems[text("'", name, "' is ", value.what, ", which is not supported")];
  }
  for (const Node& node : graph.nodes) {
    try {
      require(!node.outputs.empty(), "it has no outputs");
      require(!node.op.starts_with(kFusedDomain), "the operator is not supported");
      require_expanded(environment, node);
      NodeReader reader(environment, node, nullptr);
      make_binder(reader);
    } catch (const Error& error) {
      Sightings& sightings = problems[text(node.op, ": ", error.what())];
      if (sightings.count++ == 0) sightings.first_node = display_name(node);
    }
    for (const auto& [name, value] : node.attributes) {
      if (const Graph* inner = as_subgraph(value)) collect_problems(environment, *inner, problems);
    }
  }
}

}  // namespace

std::vector<std::string> find_problems(const Environment& environment, const Graph& graph) {
  std::map<std::string, Sightings> problems;
  collect_problems(environment, graph, problems);
  std::vector<std::string> lines;
  for (const auto& [problem, sightings] : problems) {
    std::string& line = lines.emplace_back(problem);
    if (sightings.count == 0) continue;
    line += text(" (node '", sightings.first_node, "'",
                 sightings.count > 1 ? text(" and ", sightings.count - 1, " more") : "", ")");
  }
  return lines;
}

std::shared_ptr<const Program> compile(const Environment& environment, Graph graph) {
  run_passes(environment, graph);
  return std::make_shared<const Program>(environment, graph);
}

}  // namespace swath::graph
