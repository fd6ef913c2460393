// Rewrites of a graph, one to a file. Each keeps the answer, and every name that is still read.
#pragma once

#include "graph/graph.h"
#include "graph/value.h"

namespace swath::graph {

// Runs those that the options leave on, and prunes what each leaves behind.
void run_passes(const Environment& environment, Graph& graph);

// The planner makes these two rewrites, since they depend on the shapes.
inline constexpr std::string_view kRunInBands = "run_in_bands";
inline constexpr std::string_view kFusePrologues = "fuse_prologues";

void hoist_loop_invariants(const Environment& environment, Graph& graph);
void keep_weights_small(const Environment& environment, Graph& graph);
void fold_constants(const Environment& environment, Graph& graph);
void recognize_activations(const Environment& environment, Graph& graph);
void recognize_atan2(const Environment& environment, Graph& graph);
void recognize_layer_norm(const Environment& environment, Graph& graph);
void recognize_softmax(const Environment& environment, Graph& graph);
void recognize_attention(const Environment& environment, Graph& graph);
void extend_concats(const Environment& environment, Graph& graph);
void fold_scales(const Environment& environment, Graph& graph);
void fuse_epilogues(const Environment& environment, Graph& graph);
void widen_float16(const Environment& environment, Graph& graph);
void store_float16(const Environment& environment, Graph& graph);

}  // namespace swath::graph
