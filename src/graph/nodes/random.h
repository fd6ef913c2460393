#pragma once

#include "graph/graph.h"

namespace swath::graph {

// Whether the node, or one in its subgraphs, draws random numbers. Each run then has to run it:
// it is never folded, nor shared with an equal node.
bool is_random(const Node& node);

}  // namespace swath::graph
