#pragma once

#include "graph/nodes/node.h"

namespace swath::graph {

// The `Activation` that a node computes on floats, if it is one whose parameters are known at load.
std::optional<Activation> read_activation(NodeReader& node);

}  // namespace swath::graph
