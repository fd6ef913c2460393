// From an operator's name to the code that runs it.
#pragma once

#include "graph/nodes/node.h"

namespace swath::graph {

// Refuses a node whose operator, version, inputs or attributes are not supported.
Binder make_binder(NodeReader& reader);

}  // namespace swath::graph
