#pragma once

#include "graph/nodes/node.h"
#include "ops/gemm/attention.h"

namespace swath::graph {

// For profiles. `k` is [..., keys, depth].
void describe_attention(Binding& binding, const ops::AttentionSpec& spec, const TensorInfo& y,
                        const TensorInfo& k);

}  // namespace swath::graph
