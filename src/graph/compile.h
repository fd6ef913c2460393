// From an arranged graph to a program: check, rewrite, make the steps.
#pragma once

#include "graph/graph.h"
#include "graph/value.h"

namespace swath::graph {

class Program;

// Every reason why a pruned graph cannot run, with like ones merged.
std::vector<std::string> find_problems(const Environment& environment, const Graph& graph);

// For a graph without problems, none of whose inputs is also a constant.
std::shared_ptr<const Program> compile(const Environment& environment, Graph graph);

}  // namespace swath::graph
