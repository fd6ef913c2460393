// Follows types and shapes through a graph without running it, by binding each node to stand-ins.
#pragma once

#include <span>

#include "graph/graph.h"
#include "graph/value.h"

namespace swath::graph {

// The shape of a Loop's counter or condition, which some exporters declare with one axis.
Shape loop_control_shape(const ValueInfo& declared);

// What every run of a pruned graph would be refused for, whatever its free lengths and its data.
// The nodes that `find_problems` lists are passed over.
std::vector<std::string> foresee_refusals(const Environment& environment, const Graph& graph);

// Where the steps of such a graph would run on the environment's device, for guessed lengths.
// Nothing, if an input's type is not declared or the guess is refused.
std::vector<StepPlace> foresee_places(Environment environment, Graph graph);

// The outputs that a subgraph would give, each as far as its type can be told. Lengths that may
// depend on data are 0. The elements of `arguments` are not read, unlike those of `captures`.
std::vector<std::optional<TensorInfo>> foresee_outputs(const Environment& environment,
                                                       const Graph& graph,
                                                       std::span<const Value> arguments,
                                                       std::span<const Value> captures);

}  // namespace swath::graph
