#pragma once

#include "graph/nodes/node.h"

namespace swath::graph {

// For profiles. `k` is [..., keys, depth].
void describe_attention(Binding& binding, const TensorInfo& y, const TensorInfo& k);

}  // namespace swath::graph
