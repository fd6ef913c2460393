#pragma once

#include "graph/nodes/node.h"

namespace swath::graph {

// Makes output 0 the elements of input 0 in another shape: an alias if the strides allow, or else a
// copy that keeps the same elements next to each other in memory.
Runner bind_reshape(Binding& binding, const Shape& shape);

}  // namespace swath::graph
